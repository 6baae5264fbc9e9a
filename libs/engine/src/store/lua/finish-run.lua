-- Ends the run that the caller holds, and releases the task's next one.
-- Item: id, token, changes, status, extra?, state? (values as JSON text, by name). Result: the status, or 'lost'.
-- Needs: run

-- Name by name, so that runs which overlap keep each other's values.
local function saveState(task, changes)
  local state = task.state or {}
  for name, json in pairs(changes) do state[name] = json ~= 'null' and json or nil end
  task.state = next(state) and state
end

local function handle(item)
  local run = loadRun(item.id)
  if not run or run.holder ~= item.token then return 'lost' end
  if item.status == 'CANCELLED' and item.extra and run.cancel then item.extra.reason = run.cancel end
  local task = loadTask(run.task)
  if item.state then saveState(task, item.state) end
  endRun(task, run, item.status, item.extra, item.changes)
  saveTask(task)
  return item.status
end
