-- What a parked run waits for is its field `wait`: {slot, deadline, approval?}; without an approval, an event.
-- The run's own timer is the deadline. Whoever removes the field has ended the wait, so it ends once.
-- Needs: approval, waits

-- `status` and `by` are for an approval.
local function endRunWait(run, status, by)
  local approval = cjson.decode(run.wait).approval
  if approval then endApproval(loadApproval(approval), status, by) else endWait(run.id) end
  call('HDEL', keys.open .. run.id, 'wait')
  run.wait = nil
end
