-- Moves one page of what is due into the outbox: timers first, then the members of the timetables given.
-- Item: pool, pageSize, timetables: [{name, due, following}]. Result: {done}, how many of them are now through.
-- A cursor per timetable lets any worker go on from here, and keeps the `following` tick of the first page.
-- Needs: outbox, run-facts, task-record, timetable

-- A one-off task, or a run after its jitter, retry or sleep, takes its task's turn. Other subjects go first.
local function turnOf(subject)
  local kind = string.match(subject, '^%a+')
  local taskId = kind == 'task' and subject or kind == 'run' and taskOfRun(subject)
  local task = taskId and loadTask(taskId)
  return task and task.turn or 0
end

local function sweepTimers(pool, room)
  local due = call('ZRANGEBYSCORE', keys.timers .. pool, '-inf', now, 'LIMIT', 0, room)
  if due[1] then call('ZREMRANGEBYRANK', keys.timers .. pool, 0, #due - 1) end
  local turns, isMixed = {}, false
  for _, subject in ipairs(due) do
    turns[subject] = turnOf(subject)
    isMixed = isMixed or turns[subject] ~= turns[due[1]]
  end
  if isMixed then table.sort(due, function(a, b) return turns[a] < turns[b] end) end
  for _, subject in ipairs(due) do deliver(pool, subject, turns[subject]) end
  return #due
end

-- Returns whether the timetable is through.
local function sweepTimetable(pool, timetable, members, room)
  local timetables, cursors = keys.timetables .. pool, keys.sweepCursors .. pool
  if timetable.due > now or tonumber(call('ZSCORE', timetables, timetable.name)) ~= timetable.due then return true end
  local cursor = call('HGET', cursors, timetable.name)
  local following, after = timetable.following, '-'
  if cursor then following, after = string.match(cursor, '(%d+)(.+)') end
  local page = call('ZRANGEBYLEX', membersKey(pool, timetable.name), after, '+', 'LIMIT', 0, room)
  for _, member in ipairs(page) do members[#members + 1] = member end
  if #page == room then
    call('HSET', cursors, timetable.name, following .. '(' .. page[room])
    return false
  end
  if cursor then call('HDEL', cursors, timetable.name) end
  call('ZADD', timetables, following, timetable.name)
  return true
end

local function handle(item)
  local room = item.pageSize - sweepTimers(item.pool, item.pageSize)
  local members, done = {}, 0
  for _, timetable in ipairs(item.timetables) do
    if #members == room or not sweepTimetable(item.pool, timetable, members, room - #members) then break end
    done = done + 1
  end
  if done > 0 and #item.timetables > 1 then table.sort(members) end
  for _, member in ipairs(members) do deliver(item.pool, splitMember(member)) end
  return { done = done, isFull = #members == room }
end
