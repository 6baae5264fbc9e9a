-- Item: as in change.lua. Result: 'changed', or refused: 'stale'.
-- Needs: change

local function handle(item)
  local task = loadUnchanged(item)
  if not task then return STALE end
  skipOwedTicks(task, item, 'task_cancelled')
  retire(task, 'cancelled')
  forgetKey(task)
  -- The waiting runs go first and from the back, so that ending one run releases no other.
  while task.queued do cancelRun(task, task.queued[#task.queued], 'task_cancelled') end
  for _, id in ipairs(task.open or {}) do cancelRun(task, id, 'task_cancelled') end
  saveTask(task)
  return 'changed'
end
