-- Takes an open run that is due, or whose holder was given up for dead.
-- Item: id, token. Result: the run's task id, or 'nothing'.
-- Needs: guard, run-counts, run-facts, task

local function handle(item)
  local key = keys.open .. item.id
  local about, pool, lease, holder, due, startedAt = unpack(call('HMGET', key, 'about', 'pool', 'lease', 'holder', 'due', 'startedAt'))
  if not about then return 'nothing' end
  local owner, _, taskId = splitThree(about)
  if holder then
    if not takeOver(item.id, lease, item.token) then return 'nothing' end
    emit('run.taken_over', loadTask(taskId), taskId, item.id)
    return claimResult(taskId, ownerOverrides(owner))
  end
  if not due or tonumber(due) > now then return 'nothing' end
  if not acquire(item.id, lease, item.token, 'startedAt', startedAt or digits(now)) then
    deliverAt(pool, item.id, now + math.max(call('PTTL', keys.lease .. lease), 1))
    return 'nothing'
  end
  call('HDEL', key, 'due', 'reason')
  if not startedAt then
    local task = loadTask(taskId)
    task.lastRunAt = now
    saveTask(task)
    local plan, notBefore = unpack(call('HMGET', key, 'plan', 'notBefore'))
    local trigger, tick = splitThree(plan)
    countStart(trigger, notBefore or tick)
    emit('task.started', task, taskId, item.id)
  end
  return claimResult(taskId, ownerOverrides(owner))
end
