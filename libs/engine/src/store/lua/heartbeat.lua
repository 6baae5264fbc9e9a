-- Says that a worker is alive, and publishes its runtimes. An entry in the catalogue belongs to the newest live
-- worker that has the runtime, so that it does not flap while old and new workers run side by side.
-- Item: id, since (its start), info (JSON), runtimes: [{id, digest, info? (JSON)}].
-- Result: {wanted?}, the runtimes whose info must be sent.

local function isAlive(json)
  return json and tonumber(string.match(json, '^%d+')) > now
end

local function handle(item)
  call('HSET', keys.workers, item.id, (now + settings.lease) .. ' ' .. item.info)
  local workers = call('HGETALL', keys.workers)
  for index = 1, #workers, 2 do
    if not isAlive(workers[index + 1]) then call('HDEL', keys.workers, workers[index]) end
  end

  local wanted
  for _, runtime in ipairs(item.runtimes) do
    local current = cjson.decode(call('HGET', keys.publishers, runtime.id) or '{}')
    local isMine = not current.worker or current.worker == item.id or current.since < item.since
      or call('HEXISTS', keys.workers, current.worker) == 0
    if isMine and current.digest ~= runtime.digest and not runtime.info then
      wanted = with(wanted, runtime.id)
    elseif isMine then
      if runtime.info then call('HSET', keys.runtimes, runtime.id, runtime.info) end
      call('HSET', keys.publishers, runtime.id, cjson.encode({ worker = item.id, since = item.since, digest = runtime.digest }))
    end
  end
  return { wanted = wanted }
end
