-- Item: as in change.lua, with by and reason?. Result: 'changed', or refused: 'stale'.
-- Needs: change

local function handle(item)
  local task = loadUnchanged(item)
  if not task then return STALE end
  skipOwedTicks(task, item, 'paused')
  pause(task, item.by, item.reason)
  saveTask(task)
  return 'changed'
end
