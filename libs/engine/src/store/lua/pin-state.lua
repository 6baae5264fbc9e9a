-- Gives a run its task's state as it was when the run first asked, also after a wait, a takeover or a resume.
-- Item: id. Result: a JSON object of values as JSON text.
-- Needs: run-facts, task

local function handle(item)
  local key = keys.open .. item.id
  local taskId, state = taskOfRun(item.id), call('HGET', key, 'state')
  if state or not taskId then return state or '{}' end
  state = cjson.encode(loadTask(taskId).state or {})
  call('HSET', key, 'state', state)
  return state
end
