-- Replaces a task's definition. A new schedule counts from now, and revives a finished task.
-- Item: as in change.lua, with record (the fields that follow from the definition), definition, nextTick?,
-- isNewSchedule, keepsRunCount, dryRun?. Result: 'changed', or refused: 'stale' or 'quota'.
-- Needs: change

local DERIVED = { 'runtime', 'pool', 'timetable', 'maxRuns', 'overlap', 'pauseAfter', 'keepRuns', 'keepFor', 'fullOutputs' }

-- A run keeps the definition that it was accepted with.
local function pinRuns(task)
  local definition = call('HGET', keys.taskDefinitions, task.id)
  local function pin(key)
    call('HSETNX', key, 'definition', definition)
  end
  for _, id in ipairs(task.open or {}) do pin(keys.open .. id) end
  for _, id in ipairs(task.queued or {}) do pin(keys.open .. id) end
  if task.failed then pin(keys.failed .. task.failed) end
end

local function handle(item)
  local task = loadUnchanged(item)
  if not task then return STALE end
  local isRevived = item.isNewSchedule and task.status == 'finished'
  local refusal = isRevived and takeQuota(task, item.dryRun)
  if refusal or item.dryRun then return refusal or 'changed' end

  local isMoved = item.isNewSchedule or task.pool ~= item.record.pool
  if isMoved and task.status == 'active' then unschedule(task) end
  if item.isNewSchedule then
    skipOwedTicks(task, item, 'schedule_changed')
    if not item.keepsRunCount then task.scheduledRuns = nil end
  end
  if isRevived then
    setStatus(task, 'active')
    task.endedAt = nil
  end
  for _, field in ipairs(DERIVED) do task[field] = item.record[field] end
  if isMoved and task.status == 'active' and item.nextTick then schedule(task, item.nextTick) end
  -- A paused one-off for "now" is already a moment old, and still gets its row.
  if item.isNewSchedule and task.paused and not task.timetable then task.watermark = math.min(task.watermark, item.nextTick - 1) end
  -- The new pool's timetable may already be past a tick that this task is still owed.
  if isMoved and not item.isNewSchedule and item.owed then deliver(task.pool, task.id) end

  pinRuns(task)
  call('HSET', keys.taskDefinitions, task.id, item.definition)
  task.revision, task.updatedAt = task.revision + 1, now
  trimHistory(task)
  saveTask(task)
  emit('task.updated', task, task.id)
  return 'changed'
end
