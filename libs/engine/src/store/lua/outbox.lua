-- How work reaches a worker. A subject is the id of anything that a worker should look at: a task, a run.
-- A job is only a hint, since the subject's record decides what happens; so a late or doubled job is harmless.
-- Store first: a lost job can be re-added, a lost record cannot.

local BATCH_SIZE = 100

-- Below this many jobs' worth, subjects are spread thinner, so that a fleet shares them.
local JOBS_BEFORE_PACKING = 10

-- `turn` is the job's priority, lowest first.
local function addJob(pool, subjects, turn, delay)
  local job = { kind = 'job', pool = pool, id = newId('job'), subjects = subjects, turn = turn, delay = delay }
  call('HSET', keys.outboxJobs, job.id, cjson.encode(job))
  call('ZADD', keys.outbox .. pool, now + (delay or 0), job.id)
  effects[#effects + 1] = job
end

local deliveries = {}

local function deliver(pool, subject, turn)
  local waiting = deliveries[pool]
  if not waiting then
    waiting = { turns = {} }
    deliveries[pool] = waiting
  end
  waiting[#waiting + 1] = subject
  waiting.turns[#waiting] = turn or 0
end

finishers[#finishers + 1] = function()
  for pool, waiting in pairs(deliveries) do
    local size = math.min(BATCH_SIZE, math.ceil(#waiting / JOBS_BEFORE_PACKING))
    for first = 1, #waiting, size do
      local last = math.min(first + size - 1, #waiting)
      addJob(pool, { unpack(waiting, first, last) }, math.min(unpack(waiting.turns, first, last)))
    end
  end
end

local function clearTimer(pool, subject)
  local due = call('ZSCORE', keys.timers .. pool, subject)
  if not due then return end
  call('ZREM', keys.timers .. pool, subject)
  if call('ZCOUNT', keys.timers .. pool, due, due) > 0 then return end
  effects[#effects + 1] = { kind = 'clear-timer', pool = pool, subject = subject, due = tonumber(due) }
end

-- A subject has one timer. A delayed job rings the bell for all those of one instant, and the sweep packs them.
local function deliverAt(pool, subject, due, turn)
  if due <= now then return deliver(pool, subject, turn) end
  call('ZADD', keys.timers .. pool, due, subject)
  effects[#effects + 1] = { kind = 'set-timer', pool = pool, subject = subject, due = due }
end
