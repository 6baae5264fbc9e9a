-- Closes every script: calls `handle` for each item, and replies with Redis's time, {results, effects} and the
-- number of replicas to wait for.
-- A result is a word, or a table; a table with `refused` means that nothing was written.
-- Needs: replicas

local function handleOnce(json)
  local item = cjson.decode(json)
  if not item.once then return handle(item) end
  local key, part = keys.idempotency .. item.once.key, item.once.part or 0
  local fingerprint, earlier = unpack(call('HMGET', key, 'fingerprint', part))
  if fingerprint and fingerprint ~= item.once.fingerprint then return { scriptFailure = 'idempotency_mismatch' } end
  if earlier then return cjson.decode(earlier) end
  local result = handle(item)
  if not item.dryRun and (type(result) ~= 'table' or not result.refused) then
    call('HSET', key, 'fingerprint', item.once.fingerprint, part, cjson.encode(result))
    if not fingerprint then call('PEXPIRE', key, item.once.window or settings.idempotencyWindow) end
  end
  return result
end

-- ioredis sends a command again when its reply is lost. The reply is kept until the caller says that it arrived.
local replyKey = keys.reply .. ARGV[2]
local reply = call('GET', replyKey)
if reply then return { now, reply, replicasToAwait() } end
for received in string.gmatch(ARGV[3], '%S+') do call('DEL', keys.reply .. received) end

local results = {}
for index = 4, #ARGV do
  local ok, result = pcall(handleOnce, ARGV[index])
  if not ok then result = { scriptFailure = type(result) == 'table' and result.err or tostring(result) } end
  results[index - 3] = result
end
for _, finish in ipairs(finishers) do finish() end
for key in pairs(postponed) do sendPostponed(key) end
if lastMinted then call('SET', keys.clock, string.format('%d', lastMinted)) end

reply = cjson.encode({ results = results, effects = effects[1] and effects })
call('SET', replyKey, reply, 'PX', 10 * settings.lease)
return { now, reply, replicasToAwait() }
