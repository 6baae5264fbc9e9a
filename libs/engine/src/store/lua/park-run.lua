-- Lets go of a run until `due`: it holds no slot and no lease meanwhile.
-- Item: id, token, changes, due, reason. Result: 'WAITING', 'CANCELLED' or 'lost'.
-- Needs: run

local function handle(item)
  local run = loadRun(item.id)
  if not run or run.holder ~= item.token then return 'lost' end
  if run.cancel then
    local task = loadTask(run.task)
    endRun(task, run, 'CANCELLED', { reason = run.cancel }, item.changes)
    saveTask(task)
    return 'CANCELLED'
  end
  local key = keys.open .. run.id
  storeSteps(key, item.changes)
  if announceSteps(run, item.changes) then call('HDEL', key, 'takeovers') end
  release(run.id, run.lease)
  call('HDEL', key, 'holder')
  makeDue(run.id, run.pool, item.due, 'WAITING', 'reason', item.reason)
  return 'WAITING'
end
