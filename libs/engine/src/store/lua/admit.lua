-- The overlap policies: whether a new run opens, waits its turn, or is refused.
-- Needs: run

-- Ends the waiting runs that a newer one replaces. Those of a catch-up or a backfill keep their place.
local function supersedeQueued(task)
  for _, id in ipairs(task.queued or {}) do
    local run = loadRun(id)
    local trigger, tick = splitThree(run.plan)
    if not run.keepsPlace and trigger == 'schedule' then
      task.queued = without(task.queued, id)
      deleteRun(task, id)
      if task.scheduledRuns then task.scheduledRuns = task.scheduledRuns - 1 end
      recordUnrun(task, 'SKIPPED', 'superseded', { first = tonumber(tick), last = tonumber(tick), count = 1 })
    elseif not run.keepsPlace then
      endRun(task, run, 'SKIPPED', { reason = 'superseded' })
    end
  end
end

-- Returns 'open' or 'queue', or else nil and the reason to skip.
local function placeFor(task, keepsPlace)
  if not task.open and not task.queued then return 'open' end
  local overlap = keepsPlace and 'queue-all' or task.overlap or 'skip'
  if overlap == 'skip' then return nil, 'overlap' end
  if overlap == 'queue' or overlap == 'replace' then supersedeQueued(task) end
  local line = overlap == 'allow' and task.open or task.queued
  if line and #line >= settings.maxQueuedRuns then return nil, 'queue_full' end
  return overlap == 'allow' and 'open' or 'queue'
end

local function enqueue(task, id, run, fields)
  call('HSET', keys.open .. id, 'status', 'QUEUED', unpack(fields))
  task.queued = with(task.queued, id)
  emit('task.queued', task, task.id, id)
  if task.overlap == 'replace' and not run.keepsPlace then
    for _, open in ipairs(task.open or {}) do
      if call('HEXISTS', keys.open .. open, 'keepsPlace') == 0 then cancelRun(task, open, 'replaced') end
    end
  end
  releaseNext(task)
end

local function startFor(claim, task, id, run, lease, fields)
  if claim.firstStep then fields = { '#0', claim.firstStep, unpack(fields) } end
  if not acquire(id, lease, claim.token, 'startedAt', digits(now), unpack(fields)) then return false end
  task.lastRunAt = now
  countStart(run.trigger, run.notBefore or run.tick)
  emit('task.started', task, task.id, id)
  return true
end

-- `run` has trigger, tick, steps, and maybe keepsPlace and notBefore. With `claim` (token, firstStep?) a run that can
-- start now starts in the caller's hands. Returns its id and whether it did, or else nil and the reason to skip.
local function admit(task, run, claim)
  local place, reason = placeFor(task, run.keepsPlace)
  if not place then return nil, reason end
  local id = newId('run')
  local fields = { 'about', aboutRun(task), 'plan', planOf(run.trigger, run.tick, run.steps), 'pool', task.pool }
  if run.keepsPlace then fields[#fields + 1], fields[#fields + 2] = 'keepsPlace', 1 end
  if run.notBefore then fields[#fields + 1], fields[#fields + 2] = 'notBefore', run.notBefore end
  indexRun(task, id)
  fileRun(id, 'open')
  if place == 'queue' then
    enqueue(task, id, run, fields)
    return id, false
  end

  local lease = markOpen(task, id, task.overlap == 'allow' and not run.keepsPlace)
  fields[#fields + 1], fields[#fields + 2] = 'lease', lease
  if run.notBefore and run.notBefore > now then
    makeDue(id, task.pool, run.notBefore, 'WAITING', 'reason', 'jitter', unpack(fields))
  elseif claim and startFor(claim, task, id, run, lease, fields) then
    return id, true
  else
    makeDue(id, task.pool, now, 'QUEUED', unpack(fields))
  end
  return id, false
end
