-- The overlap policies: whether a new run opens, waits its turn, or is refused.
-- Needs: run

-- Ends the waiting runs that a newer one replaces. Those of a catch-up or a backfill keep their place.
local function supersedeQueued(task)
  for _, id in ipairs(task.queued or {}) do
    local run = loadRun(id)
    if not run.keepsPlace and run.trigger == 'schedule' then
      task.queued = without(task.queued, id)
      deleteRun(task, id)
      if task.scheduledRuns then task.scheduledRuns = task.scheduledRuns - 1 end
      local tick = tonumber(run.tick)
      recordUnrun(task, 'SKIPPED', 'superseded', { first = tick, last = tick, count = 1 })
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

-- `run` has trigger, tick, steps, and maybe keepsPlace and notBefore. With `claim` (token, firstStep?) a run that can
-- start now starts in the caller's hands. Returns its id and whether it did, or else nil and the reason to skip.
local function admit(task, run, claim)
  local place, reason = placeFor(task, run.keepsPlace)
  if not place then return nil, reason end
  local id = newId('run')
  local key = keys.open .. id
  local fields = {
    'task', task.id, 'owner', task.owner, 'runtime', task.runtime, 'pool', task.pool,
    'trigger', run.trigger, 'tick', run.tick, 'steps', run.steps,
  }
  local function add(name, value)
    if value then fields[#fields + 1], fields[#fields + 2] = name, value end
  end
  add('keepsPlace', run.keepsPlace and 1)
  add('notBefore', run.notBefore)
  indexRun(task, id)

  if place == 'queue' then
    add('status', 'QUEUED')
    call('HSET', key, unpack(fields))
    task.queued = with(task.queued, id)
    emit('task.queued', task, task.id, id)
    if task.overlap == 'replace' and not run.keepsPlace then
      for _, open in ipairs(task.open or {}) do
        if call('HEXISTS', keys.open .. open, 'keepsPlace') == 0 then cancelRun(task, open, 'replaced') end
      end
    end
    releaseNext(task)
    return id, false
  end

  local lease = markOpen(task, id, task.overlap == 'allow' and not run.keepsPlace)
  add('lease', lease)
  if run.notBefore and run.notBefore > now then
    makeDue(id, task.pool, run.notBefore, 'WAITING', 'reason', 'jitter', unpack(fields))
    return id, false
  end
  if claim then
    local queuedFields = #fields
    add('status', 'RUNNING')
    add('startedAt', now)
    add('#0', claim.firstStep)
    if acquire(id, lease, claim.token, unpack(fields)) then
      task.lastRunAt = now
      countStart(run.trigger, run.notBefore or run.tick)
      emit('task.started', task, task.id, id)
      return id, true
    end
    fields = { unpack(fields, 1, queuedFields) }
  end
  makeDue(id, task.pool, now, 'QUEUED', unpack(fields))
  return id, false
end
