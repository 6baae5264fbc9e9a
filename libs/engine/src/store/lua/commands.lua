-- How scripts reach Redis. A command costs far more than its arguments, so the items of a call can share one.

-- Well under what `unpack` can take.
local LONGEST_COMMAND = 2000

local postponed = {}

local function sendPostponed(key)
  local words = postponed[key]
  postponed[key] = nil
  redis.call(unpack(words))
end

local function call(command, key, ...)
  if postponed[key] then sendPostponed(key) end
  return redis.call(command, key, ...)
end

-- Adds one or two arguments to a variadic write, such as ZADD. It is sent before any `call` with that key first,
-- and at the latest when the script ends.
local function share(command, key, first, second)
  local words = postponed[key]
  if words and (words[1] ~= command or #words > LONGEST_COMMAND) then
    sendPostponed(key)
    words = nil
  end
  if words then
    local count = #words
    words[count + 1], words[count + 2] = first, second
  else
    postponed[key] = { command, key, first, second }
  end
end

local digitsOf = {}

-- Lua and Redis turn a number into text as a float, which is slow. The items of a call mostly have the same ones.
local function digits(integer)
  local text = digitsOf[integer]
  if not text then
    text = string.format('%d', integer)
    digitsOf[integer] = text
  end
  return text
end
