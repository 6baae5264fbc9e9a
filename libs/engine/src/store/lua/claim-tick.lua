-- Answers a task's due ticks, as planned by the caller from the same revision and watermark.
-- The lease alone would not do: it is free again after a quick run, and a second delivery would take it.
-- Item: task, revision, from (the watermark read), to, ticks, keepsPlace?, missed?, isLast?, jitter?, steps, token, firstStep?,
-- nextDue? (when the plan goes out of date).
-- Result: the id of the run that the caller now holds, or 'answered', 'stale' or 'early'.
-- Needs: admit

local function isInOwnerPause(overrides, tick)
  for _, span in ipairs(overrides.pauses or {}) do
    if tick > span.from and tick < span.to then return true end
  end
  return overrides.paused ~= nil
end

local function handle(item)
  local task = loadTask(item.task)
  if not task or task.revision ~= item.revision or task.watermark ~= item.from then return 'stale' end
  if item.to > now then return 'early' end
  if item.nextDue and item.nextDue <= now then return 'stale' end
  task.watermark = item.to
  if item.missed then recordUnrun(task, 'MISSED', item.missed.reason, item.missed) end

  local result = 'answered'
  local overrides = ownerOverrides(task.owner)
  if overrides.concurrency then item.firstStep = nil end
  for _, tick in ipairs(item.ticks) do
    local id, detail = nil, 'owner_paused'
    if not isInOwnerPause(overrides, tick) then
      local notBefore = item.jitter and tick + item.jitter
      local run = { trigger = 'schedule', tick = tick, steps = item.steps, notBefore = notBefore, keepsPlace = item.keepsPlace }
      id, detail = admit(task, run, item)
    end
    if not id then
      recordUnrun(task, 'SKIPPED', detail, { first = tick, last = tick, count = 1 }, task.open and task.open[1])
    elseif task.maxRuns then
      task.scheduledRuns = (task.scheduledRuns or 0) + 1
    end
    if id and detail then result = claimResult(id, overrides) end
  end

  if item.isLast or (task.maxRuns and (task.scheduledRuns or 0) >= task.maxRuns) then retire(task, 'finished') end
  saveTask(task)
  return result
end
