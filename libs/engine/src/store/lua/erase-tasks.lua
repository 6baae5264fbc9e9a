-- Deletes a page of an owner's tasks with their runs, open ones included.
-- Item: owner, limit (of tasks and runs together). Result: {tasks, runs, hasMore}.
-- Needs: run

-- A held run is ended here too. Its worker hears the cancellation, and the fence refuses what it still writes.
local function stopRun(task, id)
  cancelRun(task, id, 'task_cancelled')
  local run = loadRun(id)
  if run then endRun(task, run, 'CANCELLED', { reason = 'task_cancelled' }) end
end

-- Returns how many runs it stopped.
local function stopTask(task)
  if isLive(task) then retire(task, 'cancelled') end
  local stopped = 0
  -- The waiting runs go first and from the back, so that ending one run releases no other.
  for _, list in ipairs({ 'queued', 'open' }) do
    local ids = task[list] or {}
    for index = #ids, 1, -1 do stopRun(task, ids[index]) end
    stopped = stopped + #ids
  end
  return stopped
end

local function handle(item)
  local result, left = { tasks = 0, runs = 0, hasMore = true }, item.limit
  while left > 0 do
    local id = call('ZRANGE', keys.ownerTasks .. item.owner, 0, 0)[1]
    if not id then
      result.hasMore = false
      break
    end
    local task = loadTask(id)
    local stopped = stopTask(task)
    local runs = call('ZRANGE', keys.history .. id, 0, left - 1)
    for _, run in ipairs(runs) do deleteRun(task, run) end
    result.runs, left = result.runs + #runs, left - #runs - stopped - 1
    if call('EXISTS', keys.history .. id) == 1 then
      saveTask(task)
    else
      deleteTask(task)
      result.tasks = result.tasks + 1
    end
  end
  return result
end
