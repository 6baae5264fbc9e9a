-- Stores a new task, if its key or digest is free and its owner has room.
-- Item: record, definition, nextTick, supersedes? (a task that no longer answers for the digest), dryRun?.
-- Result: its id (empty in a dry run), or refused: 'key_taken' or 'quota'.
-- Needs: task

local function handle(item)
  local task = item.record
  local field = keyField(task)
  local holder = field and call('HGET', keys.taskKeys, field)
  if holder and holder ~= item.supersedes then return { refused = 'key_taken' } end
  local refusal = takeQuota(task, item.dryRun)
  if refusal or item.dryRun then return refusal or '' end

  task.id, task.status, task.revision, task.watermark = newId('task'), 'active', 1, now
  schedule(task, item.nextTick)
  saveTask(task)
  call('HSET', keys.taskDefinitions, task.id, item.definition)
  addToIndex(keys.tasks, task.id)
  call('ZADD', keys.ownerTasks .. task.owner, 0, task.id)
  if field then call('HSET', keys.taskKeys, field, task.id) end
  emit('task.registered', task, task.id)
  return task.id
end
