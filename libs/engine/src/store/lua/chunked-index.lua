-- An index of all ids of one kind, at a sixth of a sorted set's memory: short lists in the order of minting,
-- and a sorted set of each list's first id. Ids must be added in the order in which they were minted.

local CHUNK_SIZE = 128

-- By index, the key and the length of its last list.
local lastChunks = {}

local function lastChunkOf(index)
  local first = call('ZRANGE', index, -1, -1)[1]
  return first and { key = index .. ':' .. first, length = call('LLEN', index .. ':' .. first) }
end

local function addToIndex(index, id)
  local chunk = lastChunks[index] or lastChunkOf(index)
  if not chunk or chunk.length >= CHUNK_SIZE then
    chunk = { key = index .. ':' .. id, length = 0 }
    call('ZADD', index, 0, id)
  end
  share('RPUSH', chunk.key, id)
  lastChunks[index], chunk.length = chunk, chunk.length + 1
end

local function removeFromIndex(index, id)
  local first = call('ZREVRANGEBYLEX', index, '[' .. id, '-', 'LIMIT', 0, 1)[1]
  if not first then return end
  local chunk = index .. ':' .. first
  call('LREM', chunk, 1, id)
  if call('EXISTS', chunk) == 1 then return end
  call('ZREM', index, first)
  lastChunks[index] = nil
end
