-- Item: id, task. Result: 'cancelled', also when the run had already ended.
-- Needs: run

local function handle(item)
  local task = loadTask(item.task)
  if task then
    cancelRun(task, item.id, 'cancelled')
    saveTask(task)
  end
  return 'cancelled'
end
