-- The life of an approval: a JSON record, listed for its approvers and its owner while it is pending.
-- Needs: activity, alert

local function loadApproval(id)
  local json = call('GET', keys.approval .. id)
  return json and cjson.decode(json) or nil
end

local function indexesOfApproval(approval)
  local indexes = { keys.approvals, keys.principalApprovals .. approval.owner }
  for _, approver in ipairs(approval.approvers) do indexes[#indexes + 1] = keys.principalApprovals .. approver end
  return indexes
end

-- Every approval.* activity starts here.
local function announceApproval(approval)
  local isNew = approval.status == 'pending'
  local fields = { approvalId = approval.id, by = approval.by }
  if isNew then fields.prompt, fields.approvers = approval.prompt, approval.approvers end
  emit('approval.' .. (isNew and 'requested' or approval.status), approval, approval.task, approval.run, fields)
end

local function requestApproval(run, wait)
  local approval = {
    id = newId('approval'), status = 'pending', run = run.id, task = run.task, owner = run.owner, runtime = run.runtime,
    prompt = wait.prompt, approvers = wait.approvers, deadline = wait.deadline,
  }
  call('SET', keys.approval .. approval.id, cjson.encode(approval))
  for _, index in ipairs(indexesOfApproval(approval)) do call('ZADD', index, 0, approval.id) end
  announceApproval(approval)
  raiseAlert('approval.requested', run, run.task, {
    runId = run.id, approvalId = approval.id, prompt = wait.prompt, approvers = wait.approvers, expiresAt = wait.deadline,
  })
  return approval.id
end

-- The record lingers a while, so that whoever comes second is told what became of it.
local function endApproval(approval, status, by)
  approval.status, approval.by = status, by
  for _, index in ipairs(indexesOfApproval(approval)) do call('ZREM', index, approval.id) end
  call('SET', keys.approval .. approval.id, cjson.encode(approval), 'PX', settings.idempotencyWindow)
  announceApproval(approval)
end
