-- Opens every script.
-- KEYS: the partition's prefix, and a key that is only declared. `keys` is generated from keys.ts.
-- ARGV: the settings that the script names, as JSON; this call's id; the ids of calls whose replies arrived; then one JSON item each.
-- Needs: commands

local settings = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local micros = clock[1] * 1000000 + clock[2]
local now = math.floor(micros / 1000)

-- What the caller must do in BullMQ afterwards.
local effects = {}

-- Run once after the last item, to write what the items share.
local finishers = {}

local lastMinted, idSuffix

local function newId(kind)
  if not lastMinted then
    lastMinted = math.max(tonumber(call('GET', keys.clock)) or 0, micros - 1)
    idSuffix = '_' .. string.match(KEYS[1], '{(%d+)')
  end
  lastMinted = lastMinted + 1
  return kind .. string.format('_%013x', lastMinted) .. idSuffix
end

local function createdAt(id)
  return math.floor(tonumber(string.match(id, '_(%x+)_'), 16) / 1000)
end

-- cjson writes an empty list as {}, so a list with nothing in it is nil.
local function with(list, value)
  list = list or {}
  list[#list + 1] = value
  return list
end

local function without(list, value)
  local rest
  for _, each in ipairs(list or {}) do
    if each ~= value then rest = with(rest, each) end
  end
  return rest
end
