-- Says that a worker is alive, and publishes its runtimes. An entry in the catalogue belongs to the newest live
-- worker that has the runtime, so that it does not flap while old and new workers run side by side. A worker that
-- has yet to hear an MCP server's tools (isPartial) ranks below those that know them all.
-- Item: id, since (its start), info (JSON), runtimes: [{id, digest, isPartial, info? (JSON)}].
-- Result: {wanted?}, the runtimes whose info must be sent.

local function isAlive(json)
  return json and tonumber(string.match(json, '^%d+')) > now
end

local function outranks(mine, current)
  if mine.isPartial ~= current.isPartial then return current.isPartial end
  return mine.since > current.since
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
    local mine = { worker = item.id, since = item.since, digest = runtime.digest, isPartial = runtime.isPartial }
    local isMine = not current.worker or current.worker == item.id or outranks(mine, current)
      or call('HEXISTS', keys.workers, current.worker) == 0
    if isMine and current.digest ~= runtime.digest and not runtime.info then
      wanted = with(wanted, runtime.id)
    elseif isMine then
      if runtime.info then call('HSET', keys.runtimes, runtime.id, runtime.info) end
      call('HSET', keys.publishers, runtime.id, cjson.encode(mine))
    end
  end
  return { wanted = wanted }
end
