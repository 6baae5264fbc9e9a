-- Parks a run on an approval or an event. An event that came early ends the wait at once.
-- Item: as in park.lua, with wait: {slot, prompt, approvers} or {slot, eventType, eventKey}.
-- Result: 'WAITING', 'CANCELLED' or 'lost'.
-- Needs: park, wake

local function handle(item)
  local result, run = park(item)
  if not run then return result end
  run.holder = nil
  local wait, approval, event = item.wait, nil, nil
  wait.deadline = item.due
  if wait.prompt then
    approval = requestApproval(run, wait)
  else
    event = awaitEvent({
      subject = run.id, pool = run.pool, owner = run.owner, runtime = run.runtime, type = wait.eventType, key = wait.eventKey,
      since = tonumber(run.startedAt), deadline = wait.deadline, used = run.usedEvents and cjson.decode(run.usedEvents),
    })
  end
  run.wait = cjson.encode({ slot = wait.slot, deadline = wait.deadline, approval = approval })
  call('HSET', keys.open .. run.id, 'wait', run.wait)
  if event then takeEvent(run, event) end
  return result
end
