-- What an open run is, in two tab-separated fields of its hash, since every field costs each write and read:
--   about: owner, runtime, task id (as its activity lines have them)      plan: trigger, tick, count of steps

local function aboutRun(task)
  return task.owner .. '\t' .. task.runtime .. '\t' .. task.id
end

local function planOf(trigger, tick, steps)
  return trigger .. '\t' .. digits(tick) .. '\t' .. digits(steps)
end

local function splitThree(text)
  local first = string.find(text, '\t', 1, true)
  local second = string.find(text, '\t', first + 1, true)
  return string.sub(text, 1, first - 1), string.sub(text, first + 1, second - 1), string.sub(text, second + 1)
end

local function taskOfRun(id)
  local about = call('HGET', keys.open .. id, 'about')
  return about and select(3, splitThree(about))
end
