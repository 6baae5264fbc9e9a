-- Tells a run to ask a limit again. It may be said any number of times.
-- Item: id, limit. Result: 'woken', or 'gone' when the run does not wait there.
-- Needs: outbox, places

local function handle(item)
  local key = keys.open .. item.id
  local holder, limits, pool, due = unpack(call('HMGET', key, 'holder', 'limits', 'pool', 'due'))
  if holder then
    -- Its holder may be about to park it, and too late to hear.
    call('HSET', key, 'woken', 1)
    redis.pcall('PUBLISH', keys.wakeUps, item.id)
  elseif not namesLimit(limits, item.limit) then
    return 'gone'
  elseif not due or tonumber(due) > now then
    clearTimer(pool, item.id)
    call('HSET', key, 'due', now)
    deliver(pool, item.id)
  end
  return 'woken'
end
