-- Lets go of a run until `due`: it holds no slot and no lease meanwhile.
-- Needs: run

-- Item: id, token, changes, due?, reason, limits? (see places.lua; with no `due`, only they wake it).
-- Returns 'WAITING' and the run without its steps, or 'CANCELLED' or 'lost'.
local function park(item)
  local key = keys.open .. item.id
  -- Not loadRun, whose cost grows with the items of a loop.
  local names = { 'holder', 'cancel', 'about', 'pool', 'lease', 'startedAt', 'usedEvents', 'limits', 'woken' }
  local run = { id = item.id }
  for index, value in ipairs(call('HMGET', key, unpack(names))) do run[names[index]] = value or nil end
  if run.holder ~= item.token then return 'lost' end
  run.owner, run.runtime, run.task = splitThree(run.about)
  keepPlaces(run, item.limits)
  if run.cancel then
    local task = loadTask(run.task)
    endRun(task, loadRun(run.id), 'CANCELLED', { reason = run.cancel }, item.changes)
    saveTask(task)
    return 'CANCELLED'
  end
  storeSteps(key, item.changes)
  if announceSteps(run.id, run.about, item.changes) then call('HDEL', key, 'takeovers') end
  release(run.id, run.lease)
  call('HDEL', key, 'holder')
  local due = item.limits and run.woken and now or item.due
  if due then
    makeDue(run.id, run.pool, due, 'WAITING', 'reason', item.reason)
  else
    call('HSET', key, 'status', 'WAITING', 'reason', item.reason)
  end
  return 'WAITING', run
end
