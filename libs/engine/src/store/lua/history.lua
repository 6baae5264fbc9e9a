-- A row is an ended run, or ticks that did not run, as lines of tab-separated text (see run-record.ts).
-- Needs: alert, run-counts, run-facts, task

local function indexRun(task, id)
  call('ZADD', keys.history .. task.id, '0', id)
  addToIndex(keys.runs, id)
  call('ZADD', keys.ownerRuns .. task.owner, '0', id)
end

local function deleteRun(task, id)
  call('ZREM', keys.history .. task.id, id)
  removeFromIndex(keys.runs, id)
  call('ZREM', keys.ownerRuns .. task.owner, id)
  unfileRun(id)
  call('DEL', keys.row .. id, keys.open .. id, keys.failed .. id)
  if task.failed == id then task.failed = nil end
end

local function writeRow(task, run, status, extra, stepLines)
  fileRun(run.id, status)
  local times = (run.startedAt or '') .. '\t' .. digits(now)
  call('SET', keys.row .. run.id, task.id .. '\t' .. status .. '\t' .. run.plan .. '\t' .. times .. '\t' .. extra .. stepLines)
end

local function completedAt(id)
  return tonumber(string.match(call('GETRANGE', keys.row .. id, 0, 200), '^' .. string.rep('[^\t]*\t', 6) .. '(%d+)'))
end

local function ageLimit(task)
  return task.keepFor or settings.historyAge
end

-- Drops the rows past the task's count or age, a page at most, and notes when to look again.
-- Age counts from a row's end. Its id gives the earliest that this can be, which spares most rows a read.
local function trimHistory(task)
  local PAGE = 100
  local history = keys.history .. task.id
  local ended = call('ZCARD', history) - (task.open and #task.open or 0) - (task.queued and #task.queued or 0)
  local most = task.keepRuns or settings.historyRuns
  local least = isLive(task) and math.min(most, settings.historyKeptRuns) or 0
  local position, dropped, nextLook = 0, 0, nil
  while ended > least do
    local id = call('ZRANGE', history, position, position)[1]
    local earliest = ended > most and now or createdAt(id) + ageLimit(task)
    if call('EXISTS', keys.open .. id) == 1 then
      position = position + 1
    elseif earliest > now or dropped == PAGE then
      nextLook = math.min(earliest, nextLook or earliest)
      break
    else
      local expiry = ended > most and now or (completedAt(id) or 0) + ageLimit(task)
      if expiry > now then
        position, nextLook = position + 1, math.min(expiry, nextLook or expiry)
      else
        deleteRun(task, id)
        dropped = dropped + 1
      end
      ended = ended - 1
    end
  end
  nextLook = nextLook or task.endedAt and task.endedAt + ageLimit(task)
  if nextLook then call('ZADD', keys.expiries, nextLook, task.id) end
end

-- Answers the ticks of `span` as SKIPPED or MISSED. They join the newest row when that says the same.
local function recordUnrun(task, status, reason, span, blockedBy)
  local id = call('ZRANGE', keys.history .. task.id, -1, -1)[1]
  local row = id and call('GETRANGE', keys.row .. id, 0, 300)
  local previous = row and string.match(row, '^[^\t]+\t' .. status .. '\tschedule\t.*\t({.*})$')
  local extra = previous and cjson.decode(previous)
  if extra and extra.count and extra.reason == reason then
    extra.count, extra.blockedBy = extra.count + span.count, blockedBy
  else
    id, extra = newId('run'), { reason = reason, count = span.count, first = span.first, blockedBy = blockedBy }
    indexRun(task, id)
    local missed = { runId = id, reason = reason, count = span.count, firstTick = span.first, lastTick = span.last }
    if status == 'MISSED' then raiseAlert('task.missed', task, task.id, missed) end
  end
  writeRow(task, { id = id, plan = planOf('schedule', span.last, 0) }, status, cjson.encode(extra), '')
  countRuns(status, span.count)
  emit('task.' .. string.lower(status), task, task.id, id, { status = status, reason = reason, count = span.count })
  trimHistory(task)
end
