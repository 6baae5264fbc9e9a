-- A task's record is columns (see columns.ts and task-record.ts): those that every run reads or writes, and then
-- any other fields as a JSON object.
-- Needs: columns

local TASK_COLUMNS = string.rep('s', 12)

local IN_COLUMNS = {
  id = true, owner = true, runtime = true, pool = true, timetable = true, status = true, revision = true, turn = true,
  watermark = true, lastRunAt = true, lastStatus = true, open = true, exclusive = true,
}

local function idsIn(column)
  if column == '' then return nil end
  if not string.find(column, ' ', 1, true) then return { column } end
  local ids = {}
  for id in string.gmatch(column, '%S+') do ids[#ids + 1] = id end
  return ids
end

local function decodeTask(id, text)
  local owner, runtime, pool, timetable, status, revision, turn, watermark, lastRunAt, lastStatus, open, exclusive, restAt =
    struct.unpack(TASK_COLUMNS, text)
  local task = {
    id = id, owner = owner, runtime = runtime, pool = pool, timetable = unlessEmpty(timetable), status = status,
    revision = tonumber(revision), turn = tonumber(turn), watermark = tonumber(watermark), lastRunAt = tonumber(lastRunAt),
    lastStatus = unlessEmpty(lastStatus), open = idsIn(open), exclusive = unlessEmpty(exclusive),
  }
  if restAt <= #text then
    for name, value in pairs(cjson.decode(string.sub(text, restAt))) do task[name] = value end
  end
  return task
end

local function encodeTask(task)
  local rest
  for name, value in pairs(task) do
    if not IN_COLUMNS[name] then
      rest = rest or {}
      rest[name] = value
    end
  end
  local columns = struct.pack(
    TASK_COLUMNS, task.owner, task.runtime, task.pool, task.timetable or '', task.status, digits(task.revision),
    digits(task.turn), digits(task.watermark), digitsOrEmpty(task.lastRunAt), task.lastStatus or '',
    task.open and table.concat(task.open, ' ') or '', task.exclusive or ''
  )
  return rest and columns .. cjson.encode(rest) or columns
end

-- What this call has saved, by id. With it, a read need not wait for the shared write.
local savedTasks = {}

local function loadTask(id)
  local text = savedTasks[id] or redis.call('HGET', keys.taskRecords, id)
  return text and decodeTask(id, text) or nil
end

local function saveTask(task)
  local text = encodeTask(task)
  savedTasks[task.id] = text
  share('HSET', keys.taskRecords, task.id, text)
end

local function dropTaskRecord(id)
  savedTasks[id] = nil
  call('HDEL', keys.taskRecords, id)
end
