-- Item: as in change.lua, with nextTick unless the schedule ran out meanwhile. Result: 'changed', or refused: 'stale'.
-- Needs: change

local function handle(item)
  local task = loadUnchanged(item)
  if not task then return STALE end
  skipOwedTicks(task, item, 'paused')
  if item.nextTick then
    setStatus(task, 'active')
    task.paused, task.failures, task.revision = nil, nil, task.revision + 1
    schedule(task, item.nextTick)
    emit('task.resumed', task, task.id)
  else
    retire(task, 'finished')
  end
  saveTask(task)
  return 'changed'
end
