-- Ends the run that the caller holds, and releases the task's next one.
-- Item: id, token, changes, status, extra?. Result: the status, or 'lost'.
-- Needs: run

local function handle(item)
  local run = loadRun(item.id)
  if not run or run.holder ~= item.token then return 'lost' end
  if item.status == 'CANCELLED' and item.extra and run.cancel then item.extra.reason = run.cancel end
  local task = loadTask(run.task)
  endRun(task, run, item.status, item.extra, item.changes)
  saveTask(task)
  return item.status
end
