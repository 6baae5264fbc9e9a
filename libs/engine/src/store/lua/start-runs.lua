-- Adds runs beside the schedule: one for run-now, or a backfill's, which wait in order. The watermark stays.
-- Item: task, revision, trigger, steps, ticks? (default: now).
-- Result: {runs}, or refused: 'stale', 'gone', 'owner_paused', 'overlap', 'queue_full'.
-- Needs: admit

local function handle(item)
  local task = loadTask(item.task)
  if not task or task.status == 'cancelled' then return { refused = 'gone' } end
  if task.revision ~= item.revision then return { refused = 'stale' } end
  if ownerOverrides(task.owner).paused then return { refused = 'owner_paused' } end
  local isBackfill = item.trigger == 'backfill'
  if isBackfill and #item.ticks + #(task.queued or {}) > settings.maxQueuedRuns then return { refused = 'queue_full' } end
  local runs
  for _, tick in ipairs(item.ticks or { now }) do
    local id, reason = admit(task, { trigger = item.trigger, tick = tick, steps = item.steps, keepsPlace = isBackfill })
    if not id then
      saveTask(task)
      return { refused = reason, blockedBy = task.open and task.open[1] }
    end
    runs = with(runs, id)
  end
  saveTask(task)
  return { runs = runs }
end
