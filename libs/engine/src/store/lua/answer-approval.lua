-- Approves or denies. Redis's clock decides whether the answer is in time, whether or not a worker is up.
-- Item: id, status ('approved' or 'denied'), by, output (JSON), error? (of a denial).
-- Result: 'answered', or refused: 'ended'.
-- Needs: wake

local function handle(item)
  local approval = loadApproval(item.id)
  local run = approval and approval.status == 'pending' and approval.deadline > now and loadRun(approval.run)
  if not run or run.holder then return { refused = 'ended' } end
  if item.status == 'approved' then
    wakeWith(run, item.output)
    endRunWait(run, item.status, item.by)
  else
    local changes = endedStep(run, 'failed', cjson.encode({ error = item.error }), item.output)
    endRunWait(run, item.status, item.by)
    local task = loadTask(run.task)
    endRun(task, run, 'CANCELLED', { reason = 'approval_denied' }, changes)
    saveTask(task)
  end
  return 'answered'
end
