-- Once alerts are off, deletes a page of those that nobody is left to send.
-- Item: limit. Result: {dropped}.
-- Needs: alert, guard

local function handle(item)
  if call('EXISTS', keys.alertsOn) == 1 then return { dropped = 0 } end
  local ids = call('SRANDMEMBER', keys.alerts, item.limit)
  for _, id in ipairs(ids) do
    release(id, id)
    clearTimer(ALERT_POOL, id)
    deleteAlert(id)
  end
  local jobs = call('ZRANGE', keys.outbox .. ALERT_POOL, 0, item.limit - 1)
  for _, job in ipairs(jobs) do
    call('ZREM', keys.outbox .. ALERT_POOL, job)
    call('HDEL', keys.outboxJobs, job)
  end
  return { dropped = math.max(#ids, #jobs) }
end
