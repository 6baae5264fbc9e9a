-- Ends a run's waiting step from outside its worker.
-- Needs: run

-- The change that ends the step, as storeSteps takes it. `details` and `output` are JSON text.
local function endedStep(run, status, details, output)
  local field = '#' .. cjson.decode(run.wait).slot
  local attempts, startedAt = string.match(call('HGET', keys.open .. run.id, field), '^%a+\t(%d+)\t(%d+)')
  local duration = string.format('%d', math.max(0, now - startedAt))
  return { field, table.concat({ status, attempts, startedAt, duration, details, output }, '\t') }
end

-- A run that was claimed at its deadline is already on its way.
local function wakeWith(run, output)
  local changes = endedStep(run, 'done', '', output)
  storeSteps(keys.open .. run.id, changes)
  announceSteps(run.id, run.about, changes)
  clearTimer(run.pool, run.id)
  if not run.holder then makeDue(run.id, run.pool, now, 'WAITING') end
end

local function takeEvent(run, event)
  wakeWith(run, call('GET', keys.eventPayload .. event))
  call('HSET', keys.open .. run.id, 'usedEvents', cjson.encode(with(run.usedEvents and cjson.decode(run.usedEvents), event)))
  endRunWait(run)
end
