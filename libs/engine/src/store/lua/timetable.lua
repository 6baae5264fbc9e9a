-- A pool's timetables are scored by their next tick. Members sort by turn, then id: an owner's first task has
-- turn 1 and its thousandth turn 1000, so in a storm every owner's first task goes before anyone's second.

local function membersKey(pool, timetable)
  return keys.members .. pool .. ':' .. timetable
end

local function memberOf(task)
  return string.format('%05x', task.turn) .. task.id
end

local function splitMember(member)
  return string.sub(member, 6), tonumber(string.sub(member, 1, 5), 16)
end

local function joinTimetable(task, nextTick)
  share('ZADD', membersKey(task.pool, task.timetable), '0', memberOf(task))
  -- The earliest tick wins: the members so far may all have a later startAt.
  if call('ZADD', keys.timetables .. task.pool, 'LT', digits(nextTick), task.timetable) == 1 then
    effects[#effects + 1] = { kind = 'arm', pool = task.pool, timetable = task.timetable, due = nextTick }
  end
end

local function leaveTimetable(task)
  local members = membersKey(task.pool, task.timetable)
  if call('ZREM', members, memberOf(task)) == 0 or call('EXISTS', members) == 1 then return end
  call('ZREM', keys.timetables .. task.pool, task.timetable)
  call('HDEL', keys.sweepCursors .. task.pool, task.timetable)
  effects[#effects + 1] = { kind = 'disarm', pool = task.pool, timetable = task.timetable }
end
