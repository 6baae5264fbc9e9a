-- Closes every script: calls `handle` for each item, and replies with Redis's time and {results, effects}.
-- A result is a word, or a table; a table with `refused` means that nothing was written.

local function handleOnce(json)
  local item = cjson.decode(json)
  if not item.once then return handle(item) end
  local key = keys.idempotency .. item.once.key
  local earlier = call('GET', key)
  if earlier then
    earlier = cjson.decode(earlier)
    return earlier[1] == item.once.fingerprint and earlier[2] or { scriptFailure = 'idempotency_mismatch' }
  end
  local result = handle(item)
  if type(result) ~= 'table' or not result.refused then
    call('SET', key, cjson.encode({ item.once.fingerprint, result }), 'PX', item.once.window or settings.idempotencyWindow)
  end
  return result
end

-- ioredis sends a command again when its reply is lost. The reply is kept until the caller says that it arrived.
local replyKey = keys.reply .. ARGV[2]
local reply = call('GET', replyKey)
if reply then return { now, reply } end
for received in string.gmatch(ARGV[3], '%S+') do call('DEL', keys.reply .. received) end

local results = {}
for index = 4, #ARGV do
  local ok, result = pcall(handleOnce, ARGV[index])
  if not ok then result = { scriptFailure = type(result) == 'table' and result.err or tostring(result) } end
  results[index - 3] = result
end
for _, finish in ipairs(finishers) do finish() end
if lastMinted then call('SET', keys.clock, string.format('%d', lastMinted)) end

reply = cjson.encode({ results = results, effects = effects[1] and effects })
call('SET', replyKey, reply, 'PX', 10 * settings.lease)
return { now, reply }
