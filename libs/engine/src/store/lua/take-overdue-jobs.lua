-- Hands one reconciler the outbox entries that have waited too long, and hides them from the others for as long again.
-- Item: pool, patience, limit. Result: {jobs?}.

local function handle(item)
  local outbox, jobs = keys.outbox .. item.pool, nil
  for _, id in ipairs(call('ZRANGEBYSCORE', outbox, '-inf', now - item.patience, 'LIMIT', 0, item.limit)) do
    call('ZADD', outbox, now, id)
    jobs = with(jobs, cjson.decode(call('HGET', keys.outboxJobs, id)))
  end
  return { jobs = jobs }
end
