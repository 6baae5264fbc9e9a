-- A task is two values: its definition, which scripts never parse, and a small record.
-- Needs: activity, chunked-index, outbox, status-index, task-record, timetable

local function isLive(task)
  return task.status == 'active' or task.status == 'paused'
end

local hasOverrides

local function ownerOverrides(owner)
  if hasOverrides == nil then hasOverrides = call('EXISTS', keys.owners) == 1 end
  local json = hasOverrides and call('HGET', keys.owners, owner)
  return json and cjson.decode(json) or {}
end

-- The result of a claim, which tells the worker when the run needs its owner's permit.
local function claimResult(id, overrides)
  return overrides.concurrency and { id = id, isOwnerLimited = true } or id
end

-- Counts the task against its owner, or returns the refusal.
local function takeQuota(task, isDryRun)
  local quota = ownerOverrides(task.owner).taskQuota or settings.taskQuota
  local count = tonumber(call('HGET', keys.ownerCounts, task.owner)) or 0
  if count >= quota and task.owner ~= 'system:system' then return { refused = 'quota', quota = quota } end
  if not isDryRun then call('HSET', keys.ownerCounts, task.owner, count + 1) end
  task.turn = math.min(count + 1, 0xfffff)
end

-- Where the task is found by its key or its digest, if it has either. No key holds a line break, so they cannot meet.
local function keyField(task)
  local name = task.key or task.digest and '\n' .. task.digest
  return name and task.owner .. '\n' .. name
end

local function forgetKey(task)
  local field = keyField(task)
  if field and call('HGET', keys.taskKeys, field) == task.id then call('HDEL', keys.taskKeys, field) end
end

local function schedule(task, nextTick)
  if task.timetable then return joinTimetable(task, nextTick) end
  -- A one-off for "now" is already a moment old, and still owed.
  task.watermark = math.min(task.watermark, nextTick - 1)
  deliverAt(task.pool, task.id, nextTick, task.turn)
end

local function unschedule(task)
  if task.timetable then leaveTimetable(task) else clearTimer(task.pool, task.id) end
end

local function pause(task, by, reason)
  unschedule(task)
  setStatus(task, 'paused')
  task.paused, task.revision = { by = by, at = now, reason = reason }, task.revision + 1
  emit('task.paused', task, task.id, nil, { by = by, reason = reason })
end

-- Ends a task as 'finished' or 'cancelled'. Its record stays for as long as its history.
local function retire(task, status)
  if isLive(task) then
    unschedule(task)
    if call('HINCRBY', keys.ownerCounts, task.owner, -1) <= 0 then call('HDEL', keys.ownerCounts, task.owner) end
  end
  setStatus(task, status)
  task.paused, task.endedAt, task.revision = nil, now, task.revision + 1
  call('ZADD', keys.expiries, now, task.id)
  emit('task.' .. status, task, task.id)
end

-- For an ended task whose history is gone.
local function deleteTask(task)
  forgetKey(task)
  setStatus(task, nil)
  dropTaskRecord(task.id)
  call('HDEL', keys.taskDefinitions, task.id)
  removeFromIndex(keys.tasks, task.id)
  call('ZREM', keys.ownerTasks .. task.owner, task.id)
  call('ZREM', keys.expiries, task.id)
end
