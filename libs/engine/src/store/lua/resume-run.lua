-- Opens a task's newest failed run again, behind any run that is open.
-- Item: id, task, completedAt (of the failure that the caller read), changes.
-- Result: 'resumed', or refused: 'gone', 'owner_paused' or 'not_newest'.
-- Needs: run

local function handle(item)
  local task = loadTask(item.task)
  if not task or task.status == 'cancelled' then return { refused = 'gone' } end
  if ownerOverrides(task.owner).paused then return { refused = 'owner_paused' } end
  if task.failed ~= item.id or completedAt(item.id) ~= item.completedAt then return { refused = 'not_newest' } end
  local key = keys.open .. item.id
  call('RENAME', keys.failed .. item.id, key)
  call('DEL', keys.row .. item.id)
  unfileRun(item.id)
  fileRun(item.id, 'open')
  call('HSET', key, 'status', 'QUEUED', 'keepsPlace', 1)
  storeSteps(key, item.changes)
  task.failed, task.queued = nil, with(task.queued, item.id)
  emit('run.resumed', task, task.id, item.id)
  releaseNext(task)
  saveTask(task)
  return 'resumed'
end
