-- An index of all ids of one kind, at a sixth of a sorted set's memory: short lists in the order of minting,
-- and a sorted set of each list's first id. Ids must be added in the order in which they were minted.

local CHUNK_SIZE = 128

local openChunks = {}

local function addToIndex(index, id)
  local chunk = openChunks[index]
  if chunk == nil then
    local last = call('ZRANGE', index, -1, -1)[1]
    chunk = last and call('LLEN', index .. ':' .. last) < CHUNK_SIZE and index .. ':' .. last
  end
  if not chunk then
    chunk = index .. ':' .. id
    call('ZADD', index, 0, id)
  end
  openChunks[index] = call('RPUSH', chunk, id) < CHUNK_SIZE and chunk
end

local function removeFromIndex(index, id)
  local first = call('ZREVRANGEBYLEX', index, '[' .. id, '-', 'LIMIT', 0, 1)[1]
  if not first then return end
  local chunk = index .. ':' .. first
  call('LREM', chunk, 1, id)
  if call('EXISTS', chunk) == 1 then return end
  call('ZREM', index, first)
  openChunks[index] = nil
end
