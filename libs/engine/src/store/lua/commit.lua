-- Applies a commit whole if all that it expects still holds, and otherwise not at all.
--
-- KEYS  1  The prefix of the keys under which verdicts are kept
--       2  The prefix of the keys that remember how many replicas there were
--       Neither exists. Cluster then holds the call back while their slot is being moved.
-- ARGV  1  This call's id
--       2  A MessagePack map, in which a command is a list of words:
--            notBefore, before  The bounds on Redis's time, in milliseconds
--            expects            A list of {command, values}, or for a count {command, least, most}
--            writes             A list of commands
--            received           The ids of the calls whose replies have arrived
--            verdictLife        How long the verdict is kept
--            replicas           How many replicas to wait for, or "auto"
--            replicaMemory      How long a replica that has left still counts
-- Gives Redis's time in milliseconds, 1 if it was applied and 0 if not, and how many replicas must confirm that.
-- The last is -1 if Redis will not say.

local CHUNK_SIZE = 128
local ENTRY_OVERHEAD = 16
local OWNER_OVERHEAD = 64
local SHARES = 8
local CAP_PER_SPARED_ENTRY = 1024

local call = redis.call
local plan = cmsgpack.unpack(ARGV[2])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- The writes that Redis lacks.
local writes = {}

-- TALLY key field amount dependants...: adds to a count. At zero the field goes, and the dependent keys with it.
function writes.TALLY(key, field, amount, ...)
  if call('HINCRBY', key, field, amount) > 0 then return end
  call('HDEL', key, field)
  if ... then call('DEL', ...) end
end

-- METER key (member amount)...: adds to scores. At zero a member goes.
function writes.METER(key, ...)
  local words, members, scores, kept = { ... }, {}, {}, {}
  for at = 1, #words, 2 do members[#members + 1] = words[at] end
  for index, stored in ipairs(call('ZMSCORE', key, unpack(members))) do
    local member = members[index]
    scores[member] = math.max(0, (scores[member] or tonumber(stored) or 0) + words[2 * index])
  end
  for _, member in ipairs(members) do
    if scores[member] == 0 then
      call('ZREM', key, member)
    else
      kept[#kept + 1], kept[#kept + 2] = string.format('%d', scores[member]), member
    end
  end
  if kept[1] then call('ZADD', key, unpack(kept)) end
end

-- REFUND key overhead (member weighed)...: if the key `weighed` exists, takes its bytes and `overhead` off a score.
function writes.REFUND(key, overhead, ...)
  local words = { ... }
  for at = 1, #words, 2 do
    local bytes = call('STRLEN', words[at + 1])
    if bytes > 0 and tonumber(call('ZINCRBY', key, -bytes - overhead, words[at])) <= 0 then
      call('ZREM', key, words[at])
    end
  end
end

-- HMAX key field number: raises a field to at least this.
function writes.HMAX(key, field, number)
  if tonumber(number) > (tonumber(call('HGET', key, field)) or 0) then call('HSET', key, field, number) end
end

-- A message only saves time, so a user who may not publish loses nothing.
function writes.PUBLISH(channel, message)
  redis.pcall('PUBLISH', channel, message)
end

-- An index is short lists of ids, and a sorted set of each list's first id. An id is in the last list that begins at or
-- before it. Ids mostly come in order, but those of two commits can overtake each other.
local function firstOfListFor(index, id)
  return call('ZREVRANGEBYLEX', index, '[' .. id, '-', 'LIMIT', 0, 1)[1]
end

-- Lua's own comparison of text follows the server's locale.
local function timeOf(id)
  return tonumber(string.match(id, '_(%x+)_'), 16)
end

local function isAfterAllOf(list, id)
  local time = timeOf(id)
  for _, each in ipairs(call('LRANGE', list, 0, -1)) do
    if timeOf(each) > time then return false end
  end
  return true
end

-- INDEX index ids...: adds ids, which are in order and have no other's id between them.
function writes.INDEX(index, ...)
  local ids = { ... }
  local first = firstOfListFor(index, ids[1])
  local list = first and index .. ':' .. first
  local room = list and CHUNK_SIZE - call('LLEN', list) or 0
  if list and room < #ids and not isAfterAllOf(list, ids[math.max(room, 0) + 1]) then room = #ids end
  local at = 1
  while at <= #ids do
    if room <= 0 then
      call('ZADD', index, 0, ids[at])
      list, room = index .. ':' .. ids[at], CHUNK_SIZE
    end
    local last = math.min(#ids, at + room - 1)
    call('RPUSH', list, unpack(ids, at, last))
    at, room = last + 1, 0
  end
end

local function removeFromList(index, first, id)
  if not first or call('LREM', index .. ':' .. first, 1, id) == 0 then return false end
  if call('EXISTS', index .. ':' .. first) == 0 then call('ZREM', index, first) end
  return true
end

-- UNINDEX index ids...: ids that leave together mostly came together, so the list of the one before is tried first.
function writes.UNINDEX(index, ...)
  local first
  for _, id in ipairs({ ... }) do
    if not removeFromList(index, first, id) then
      first = firstOfListFor(index, id)
      removeFromList(index, first, id)
    end
  end
end

-- A capped stream has four `records` beside it:
--   meta     A hash with its `bytes`, and the id of the newest entry that was `trimmed` from its start
--   owners   The bytes of each owner's entries, as a sorted set
--   thinned  By owner, the id of the newest entry that was dropped ahead of its turn
--   entries  The prefix of each owner's list of ids
local function recordsOf(meta, owners, thinned, entries)
  return { meta = meta, owners = owners, thinned = thinned, entries = entries }
end

local function sizeOf(text, owner)
  return #text + ENTRY_OVERHEAD + (owner and OWNER_OVERHEAD or 0)
end

-- Returns the bytes that are left.
local function dropEntry(stream, records, entry)
  local owner = entry[2][4]
  local size = sizeOf(entry[2][2], owner)
  call('XDEL', stream, entry[1])
  if owner then
    call('LPOP', records.entries .. owner)
    if tonumber(call('ZINCRBY', records.owners, -size, owner)) <= 0 then
      call('ZREM', records.owners, owner)
      call('HDEL', records.thinned, owner)
    end
  end
  return call('HINCRBY', records.meta, 'bytes', -size)
end

local function trimEntry(stream, records, entry)
  call('HSET', records.meta, 'trimmed', entry[1])
  return dropEntry(stream, records, entry)
end

-- Drops the oldest entry of the owner who has most, if that is over its share, and otherwise the oldest of all.
local function makeRoom(stream, records, cap)
  local oldest = call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
  local owner, bytes = unpack(call('ZREVRANGE', records.owners, 0, 0, 'WITHSCORES'))
  local count = owner and tonumber(bytes) > cap / SHARES and call('LLEN', records.entries .. owner) or 0
  -- Redis frees a block of entries only with the last of them, so each one that stays may keep a few kilobytes.
  local mayThin = count > 1 and call('XLEN', stream) - count <= cap / CAP_PER_SPARED_ENTRY
  if not mayThin or oldest[2][4] == owner then return trimEntry(stream, records, oldest) end
  local id = call('LINDEX', records.entries .. owner, 0)
  local entry = call('XRANGE', stream, id, id)[1]
  -- Someone has deleted the stream by hand.
  if not entry then
    call('DEL', records.entries .. owner)
    call('ZREM', records.owners, owner)
    return trimEntry(stream, records, oldest)
  end
  call('HSET', records.thinned, owner, id)
  return dropEntry(stream, records, entry)
end

-- STREAMADD stream cap text owner records...: appends an entry, and drops others while the stream is over `cap` bytes.
-- The owner is empty text for an entry that several share.
function writes.STREAMADD(stream, cap, text, owner, ...)
  local records, size = recordsOf(...), sizeOf(text, owner ~= '')
  if owner == '' then
    call('XADD', stream, '*', 'lines', text)
  else
    call('RPUSH', records.entries .. owner, call('XADD', stream, '*', 'lines', text, 'owner', owner))
    call('ZINCRBY', records.owners, size, owner)
  end
  local bytes = call('HINCRBY', records.meta, 'bytes', size)
  while bytes > tonumber(cap) do
    if call('XLEN', stream) == 1 then return call('HSET', records.meta, 'bytes', size) end
    bytes = makeRoom(stream, records, tonumber(cap))
  end
end

-- STREAMEXPIRE stream time count records...: drops up to `count` entries no later than `time`, but never the newest.
function writes.STREAMEXPIRE(stream, time, count, ...)
  local most = math.min(tonumber(count), call('XLEN', stream) - 1)
  if most <= 0 then return end
  local records = recordsOf(...)
  for _, entry in ipairs(call('XRANGE', stream, '-', time, 'COUNT', most)) do trimEntry(stream, records, entry) end
end

local function holds(expected)
  local reply, values = call(unpack(expected.command)), expected.values
  if not values then
    local count = tonumber(reply) or 0
    return count >= expected.least and count <= expected.most
  end
  for index = 1, #values do
    if (reply[index] or '') ~= values[index] then return false end
  end
  return #reply == #values
end

local function applyIfAllHolds()
  if now < plan.notBefore or now >= plan.before then return 0 end
  for _, expected in ipairs(plan.expects) do
    if not holds(expected) then return 0 end
  end
  for _, command in ipairs(plan.writes) do
    local own = writes[command[1]]
    if own then own(unpack(command, 2)) else call(unpack(command)) end
  end
  return 1
end

local function replicasToAwait()
  if plan.replicas ~= 'auto' then return plan.replicas end
  local info = redis.pcall('INFO', 'replication')
  if type(info) ~= 'string' then return -1 end
  if string.find(info, 'repl_backlog_active:0', 1, true) then return 0 end
  local _, online = string.gsub(info, 'state=online', '')
  -- A replica that has just left may have been promoted, so it counts for a while. The key is named after this
  -- primary's history, which a promotion ends: the new primary does not wait for the old one's replicas.
  local key = KEYS[2] .. (string.match(info, 'master_replid:(%x+)') or '')
  local recently = tonumber(call('GET', key)) or 0
  if recently > online then return recently end
  if online > 0 then call('SET', key, online, 'PX', plan.replicaMemory) end
  return online
end

-- ioredis sends a command again when its reply is lost. The verdict is kept until the caller says that it arrived.
local verdict = tonumber(call('GET', KEYS[1] .. ARGV[1]))
if not verdict then
  for _, received in ipairs(plan.received) do call('DEL', KEYS[1] .. received) end
  verdict = applyIfAllHolds()
  call('SET', KEYS[1] .. ARGV[1], verdict, 'PX', plan.verdictLife)
end
return { now, verdict, replicasToAwait() }
