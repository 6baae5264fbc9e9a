-- An alert is a subject in a pool of its own, which only workers that have the URL serve.
-- Its record is its hash at keys.open, from the change that raises it until it is delivered or given up.
-- Those workers keep keys.alertsOn set, so every process gives the same answer to whether alerts are on.
-- Needs: outbox

local ALERT_POOL = '_alerts'

-- `about` has the owner and the runtime. Returns whether alerts are on.
local function raiseAlert(kind, about, taskId, data)
  if call('EXISTS', keys.alertsOn) == 0 then return false end
  local id = newId('alert')
  data.taskId, data.owner, data.runtime = taskId, about.owner, about.runtime
  call('HSET', keys.open .. id, 'type', kind, 'data', cjson.encode(data), 'pool', ALERT_POOL, 'due', now)
  call('SADD', keys.alerts, id)
  deliver(ALERT_POOL, id)
  return true
end

-- `isFailing` means that an alert said so. Unlike the count of failures, it outlasts a pause.
local function alertOnHealth(task, runId, status, extra)
  if status == 'SUCCESS' and task.isFailing then
    task.isFailing = nil
    raiseAlert('task.recovered', task, task.id, { runId = runId })
  elseif (status == 'FAILURE' or status == 'PARTIAL') and not task.isFailing then
    local data = { runId = runId, status = status, reason = extra and extra.reason, error = extra and extra.error }
    task.isFailing = raiseAlert('task.failing', task, task.id, data) or nil
  end
end

local function deleteAlert(id)
  call('DEL', keys.open .. id)
  call('SREM', keys.alerts, id)
end
