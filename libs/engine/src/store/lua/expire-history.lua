-- Applies retention to the tasks whose time has come, and deletes ended tasks with nothing left to show.
-- Item: limit. Result: {seen}.
-- Needs: history

local function expire(task)
  trimHistory(task)
  local isPastRetention = task.endedAt and task.endedAt + ageLimit(task) <= now
  if isPastRetention and call('EXISTS', keys.history .. task.id) == 0 then return deleteTask(task) end
  -- The end of the open run brings the task back here.
  if isPastRetention and task.open then call('ZREM', keys.expiries, task.id) end
  saveTask(task)
end

local function handle(item)
  local due = call('ZRANGEBYSCORE', keys.expiries, '-inf', now, 'LIMIT', 0, item.limit)
  for _, id in ipairs(due) do
    call('ZREM', keys.expiries, id)
    local task = loadTask(id)
    if task then expire(task) end
  end
  return { seen = #due }
end
