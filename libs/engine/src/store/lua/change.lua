-- What every change to a task starts with. The caller read the task, and worked out which due ticks have no answer.
-- Item: task, revision, watermark, owed?, nextDue? (when `owed` goes out of date).
-- Needs: run

local STALE = { refused = 'stale' }

local function loadUnchanged(item)
  local task = loadTask(item.task)
  if not task or task.revision ~= item.revision or task.watermark ~= item.watermark then return nil end
  if item.nextDue and item.nextDue <= now then return nil end
  return task
end

local function skipOwedTicks(task, item, reason)
  if item.owed then recordUnrun(task, 'SKIPPED', task.paused and 'paused' or reason, item.owed) end
  task.watermark = math.max(task.watermark, now)
end
