-- Hands one reconciler the outbox entries that have waited too long, and hides them from the others for as long again.
-- Item: pool, patience, limit. Result: {jobs?}.

local function handle(item)
  local outbox, jobs = keys.outbox .. item.pool, nil
  for _, id in ipairs(call('ZRANGEBYSCORE', outbox, '-inf', now - item.patience, 'LIMIT', 0, item.limit)) do
    -- An old entry is most likely in a backlog, so it is looked at less often, down to about once a lease.
    call('ZADD', outbox, now + math.min(settings.lease, math.floor((now - createdAt(id)) / 2)), id)
    jobs = with(jobs, cjson.decode(call('HGET', keys.outboxJobs, id)))
  end
  return { jobs = jobs }
end
