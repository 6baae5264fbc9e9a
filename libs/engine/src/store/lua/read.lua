-- Makes several reads at one instant, and reserves microseconds for new ids.
--
-- KEYS  Two keys of the partition that do not exist. Cluster then holds the call back while their slot is being moved.
-- ARGV  1  A MessagePack map:
--            commands  A list of commands, each a list of words
--            ids       How many microseconds to reserve
--            mostBytes If the records come to more, no reply is given. Optional.
--            lastId    The key of the last one that was reserved
-- Gives Redis's time in milliseconds, the first microsecond that was reserved, and a list of the replies.

local reads = {}

-- INDEXED index oldest before count: at least the newest `count` ids from `oldest` up to `before`, in any order.
-- It may also give some outside those bounds. commit.lua describes the index.
function reads.INDEXED(index, oldest, before, count)
  local ids = {}
  local firsts = redis.call('ZREVRANGEBYLEX', index, '(' .. before, '[' .. oldest, 'LIMIT', 0, count + 1)
  -- The list that begins before the range may reach into it.
  firsts[#firsts + 1] = redis.call('ZREVRANGEBYLEX', index, '(' .. oldest, '-', 'LIMIT', 0, 1)[1]
  local enough
  for _, first in ipairs(firsts) do
    for _, id in ipairs(redis.call('LRANGE', index .. ':' .. first, 0, -1)) do ids[#ids + 1] = id end
    -- All of the first list may be past the range, since the id that names it may have been removed.
    enough = enough or #ids + count
    if #ids >= enough then break end
  end
  return ids
end

-- STREAMAGED stream time count: how many of the first `count` entries are no later than `time`, the newest left out.
function reads.STREAMAGED(stream, time, count)
  local most = math.min(tonumber(count), redis.call('XLEN', stream) - 1)
  return most > 0 and #redis.call('XRANGE', stream, '-', time, 'COUNT', most) or 0
end

-- HBYTES key overhead: the bytes of a hash's values, and `overhead` for each.
function reads.HBYTES(key, overhead)
  local bytes = 0
  for _, field in ipairs(redis.call('HKEYS', key)) do bytes = bytes + redis.call('HSTRLEN', key, field) + overhead end
  return bytes
end

-- A record's size shows only once it is read, so rows, which may be megabytes, come singly, and fields a few at a time.
local FIELDS_AT_ONCE = 16
local room

local function weigh(values)
  for index = 1, #values do room = room - #(values[index] or '') end
  return values
end

local function readInPieces(size, fetch, ...)
  local names, values = { ... }, {}
  for first = 1, #names, size do
    local piece = weigh(fetch(unpack(names, first, math.min(first + size - 1, #names))))
    if room < 0 then break end
    for index = 1, #piece do values[first + index - 1] = piece[index] end
  end
  return values
end

function reads.MGET(...)
  return readInPieces(1, function(key) return redis.call('MGET', key) end, ...)
end

function reads.HMGET(key, ...)
  return readInPieces(FIELDS_AT_ONCE, function(...) return redis.call('HMGET', key, ...) end, ...)
end

function reads.HGETALL(key)
  return weigh(redis.call('HGETALL', key))
end

local clock = redis.call('TIME')
local micros = clock[1] * 1000000 + clock[2]

local read = cmsgpack.unpack(ARGV[1])

local firstId = 0
if read.ids > 0 then
  firstId = math.max((tonumber(redis.call('GET', read.lastId)) or 0) + 1, micros)
  redis.call('SET', read.lastId, string.format('%d', firstId + read.ids - 1))
end

room = read.mostBytes or math.huge
local replies = {}
for index, command in ipairs(read.commands) do
  local own = reads[command[1]]
  if own then replies[index] = own(unpack(command, 2)) else replies[index] = redis.call(unpack(command)) end
  if room < 0 then return { math.floor(micros / 1000), firstId, {} } end
end
return { math.floor(micros / 1000), firstId, replies }
