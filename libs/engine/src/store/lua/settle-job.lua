-- Drops a job's outbox entry once each of its subjects is claimed or needs nothing. The rest go back as a new job.
-- Item: pool, id, turn, rest?. Result: 'settled'.
-- Needs: outbox

local function handle(item)
  call('ZREM', keys.outbox .. item.pool, item.id)
  call('HDEL', keys.outboxJobs, item.id)
  if item.rest then addJob(item.pool, item.rest, item.turn) end
  return 'settled'
end
