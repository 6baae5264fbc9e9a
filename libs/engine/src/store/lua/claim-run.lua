-- Takes an open run that is due, or whose holder was given up for dead.
-- Item: id, token. Result: the run's task id, or 'nothing'.
-- Needs: guard, run-counts, task

local function handle(item)
  local key = keys.open .. item.id
  local taskId, pool, lease, holder, due, startedAt = unpack(call('HMGET', key, 'task', 'pool', 'lease', 'holder', 'due', 'startedAt'))
  if holder then
    if not takeOver(item.id, lease, item.token) then return 'nothing' end
    emit('run.taken_over', loadTask(taskId), taskId, item.id)
    return claimResult(taskId, ownerOverrides(call('HGET', key, 'owner')))
  end
  if not due or tonumber(due) > now then return 'nothing' end
  if not acquire(item.id, lease, item.token, 'status', 'RUNNING', 'startedAt', startedAt or now) then
    deliverAt(pool, item.id, now + math.max(call('PTTL', keys.lease .. lease), 1))
    return 'nothing'
  end
  call('HDEL', key, 'due', 'reason')
  if not startedAt then
    local task = loadTask(taskId)
    task.lastRunAt = now
    saveTask(task)
    local trigger, tick, notBefore = unpack(call('HMGET', key, 'trigger', 'tick', 'notBefore'))
    countStart(trigger, notBefore or tick)
    emit('task.started', task, taskId, item.id)
  end
  return claimResult(taskId, ownerOverrides(call('HGET', key, 'owner')))
end
