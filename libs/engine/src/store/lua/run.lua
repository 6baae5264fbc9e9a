-- The life of an open run. It is in `task.queued` while it waits its turn, and in `task.open` from then on.
-- `due` is set while any worker may claim it. It is running while it has a `holder`, whatever its `status`.
-- The caller saves the task.
-- Needs: guard, history, places, run-wait, steps

local function loadRun(id)
  local fields = call('HGETALL', keys.open .. id)
  if not fields[1] then return nil end
  local records = {}
  local run = { id = id, records = records }
  for index = 1, #fields, 2 do
    local name = fields[index]
    if string.byte(name) == 35 then records[name] = fields[index + 1] else run[name] = fields[index + 1] end
  end
  run.owner, run.runtime, run.task = splitThree(run.about)
  return run
end

local function makeDue(id, pool, due, status, ...)
  call('HSET', keys.open .. id, 'status', status, 'due', due, ...)
  deliverAt(pool, id, due)
end

-- Counts a run as open, and returns the name of the lease that it needs: the task's, unless runs may overlap.
local function markOpen(task, id, mayOverlap)
  task.open = with(task.open, id)
  if mayOverlap then return id end
  task.exclusive = id
  return task.id
end

local function releaseNext(task)
  local id = task.queued and task.queued[1]
  if not id or task.exclusive or (task.open and task.overlap ~= 'allow') then return end
  task.queued = without(task.queued, id)
  local notBefore = tonumber(call('HGET', keys.open .. id, 'notBefore')) or now
  -- A run that keeps an earlier definition needs the pool of that definition's runtime.
  local pool = call('HEXISTS', keys.open .. id, 'definition') == 1 and call('HGET', keys.open .. id, 'pool') or task.pool
  makeDue(id, pool, notBefore, 'QUEUED', 'lease', markOpen(task, id), 'pool', pool)
  if notBefore > now then call('HSET', keys.open .. id, 'status', 'WAITING', 'reason', 'jitter') end
end

-- The newest failed run keeps its whole hash, so that it can be resumed.
local function keepAsFailed(task, run, changes)
  if task.failed then call('DEL', keys.failed .. task.failed) end
  storeSteps(keys.open .. run.id, changes)
  call('HDEL', keys.open .. run.id, 'holder', 'takeovers', 'cancel')
  call('RENAME', keys.open .. run.id, keys.failed .. run.id)
  task.failed, task.failures = run.id, (task.failures or 0) + 1
end

local activityByRunStatus = {
  SUCCESS = 'task.completed', PARTIAL = 'task.failed', FAILURE = 'task.failed',
  CANCELLED = 'task.cancelled', SKIPPED = 'task.skipped',
}

-- `extra` holds the reason, the error and the like. `changes` are the last step records.
local function endRun(task, run, status, extra, changes)
  changes = changes or {}
  if run.wait then endRunWait(run, 'cancelled') end
  announceSteps(run.id, run.about, changes)
  for index = 1, #changes, 2 do run.records[changes[index]] = changes[index + 1] end
  local lines = stepLines(run.records, not task.fullOutputs and settings.historyOutputBytes)
  unfileRun(run.id, 'open')
  writeRow(task, run, status, extra and cjson.encode(extra) or '', lines)
  countRuns(status, 1)

  if run.due then clearTimer(run.pool, run.id) end
  keepPlaces(run, nil)
  local hasFailed = status == 'PARTIAL' or status == 'FAILURE'
  if hasFailed then keepAsFailed(task, run, changes) end
  if run.holder then release(run.id, run.lease, keys.open .. run.id) else call('DEL', keys.open .. run.id) end

  task.open, task.queued = without(task.open, run.id), task.queued and without(task.queued, run.id)
  if task.exclusive == run.id then task.exclusive = nil end
  if run.startedAt then task.lastStatus = status end
  if status == 'SUCCESS' then task.failures = nil end

  local fields = extra and { status = status, reason = extra.reason, error = extra.error } or '{"status":"' .. status .. '"}'
  emit(activityByRunStatus[status], task, task.id, run.id, fields)
  alertOnHealth(task, run.id, status, extra)
  if hasFailed and task.status == 'active' and task.pauseAfter and task.failures >= task.pauseAfter then
    pause(task, 'tickwright', task.failures .. ' runs in a row failed, the last with: ' .. (extra and extra.error or status))
    raiseAlert('task.paused', task, task.id, { runId = run.id, reason = task.paused.reason })
  end
  releaseNext(task)
  trimHistory(task)
end

-- A run that a worker holds is ended by that worker, which hears of it at once or at its next write.
local function cancelRun(task, id, reason)
  local run = loadRun(id)
  if not run then return end
  if not run.holder then return endRun(task, run, 'CANCELLED', { reason = reason }) end
  call('HSETNX', keys.open .. id, 'cancel', reason)
  redis.pcall('PUBLISH', keys.cancellations, id)
end
