-- A step's record is a field `#<slot>` of its open run, as tab-separated text (see step-codec.ts):
--   status, attempts, start, duration, more fields as a JSON object, the output as JSON.
-- Users' JSON is never parsed here: cjson would turn [] into {} and round numbers.
-- Needs: activity

local STEP_RECORD = '^(%a+)\t[^\t]*\t[^\t]*\t[^\t]*\t([^\t]*)\t()'
-- All before the further fields, those, and where the rest begins.
local AROUND_EXTRA = '^([^\t]*\t[^\t]*\t[^\t]*\t[^\t]*\t)([^\t]*)()'
local RUNNING = string.byte('r')

-- At most `bytes` of `text` from `first` on, ending on a whole UTF-8 character.
local function slice(text, first, bytes)
  local last = first + bytes - 1
  while last < #text and bit.band(string.byte(text, last + 1), 0xc0) == 0x80 do last = last - 1 end
  return string.sub(text, first, last)
end

local activityByStepStatus = { done = 'step.completed', skipped = 'step.skipped', failed = 'step.failed', unknown = 'step.failed' }

-- `changes` alternates slots and records; an empty record removes its slot. Returns whether a step succeeded.
local function announceSteps(runId, about, changes)
  local SUMMARY_BYTES = 120
  local hasMovedOn = false
  for index = 1, #changes, 2 do
    local record = changes[index + 1]
    local status, extra, outputAt
    if string.byte(record) ~= RUNNING then status, extra, outputAt = string.match(record, STEP_RECORD) end
    local kind = activityByStepStatus[status] or (status == 'waiting' and string.find(extra, '"error":', 1, true) and 'step.retrying')
    if kind then
      local slot, summary = string.sub(changes[index], 2), slice(record, outputAt, SUMMARY_BYTES)
      emitLine(kind .. '\t' .. about .. '\t' .. runId .. '\t' .. slot .. '\t' .. extra .. '\t' .. summary)
      hasMovedOn = hasMovedOn or status == 'done'
    end
  end
  return hasMovedOn
end

local function storeSteps(key, changes)
  local fields, count = {}, 0
  for index = 1, #changes, 2 do
    if changes[index + 1] == '' then
      call('HDEL', key, changes[index])
    else
      fields[count + 1], fields[count + 2], count = changes[index], changes[index + 1], count + 2
    end
    if count > 0 and (count == 1000 or index + 1 == #changes) then
      call('HSET', key, unpack(fields, 1, count))
      count = 0
    end
  end
end

-- An output that its postTool hooks never cleared must not reach history, where it would stay unredacted.
local function withoutHeldOutput(record)
  if not string.find(record, '"held":{', 1, true) then return record end
  local head, extra = string.match(record, AROUND_EXTRA)
  if not string.find(extra, '"held":{', 1, true) then return record end
  return head .. '{"isUnknown":true,"error":"the tool ran, but its output is withheld"}\t'
end

-- Cuts an output past `bytes`, which a further column marks. Also returns how many of the bytes are left.
local function cutOutput(record, bytes)
  local _, _, outputAt = string.match(record, STEP_RECORD)
  local left = bytes - (#record - outputAt + 1)
  if left >= 0 then return record, left end
  return slice(record, 1, outputAt - 1 + bytes) .. '\tcut', 0
end

-- Cuts an error past `bytes`, but leaves enough to tell why its item failed. Also returns how many of the bytes are left.
local function cutError(record, bytes)
  local LEAST_BYTES = 100
  local head, extra, restAt = string.match(record, AROUND_EXTRA)
  local details = extra ~= '' and cjson.decode(extra)
  if not (details and details.error) then return record, bytes end
  local kept = math.max(bytes, LEAST_BYTES)
  if #details.error <= kept then return record, math.max(0, bytes - #details.error) end
  details.error = slice(details.error, 1, kept) .. '…'
  return head .. cjson.encode(details) .. string.sub(record, restAt), 0
end

local function isItem(records, slot)
  local step = #slot > 3 and string.match(slot, '^(#%d+)%.%d')
  return step and string.find(records[step] or '', '"parts":"items"', 1, true)
end

-- The items of a loop make up one step's output, so they share `bytes`, in order. Their errors share as many again.
local function addItemLines(lines, records, slots, bytes)
  table.sort(slots, function(a, b) return #a < #b or (#a == #b and a < b) end)
  local left, leftForErrors = {}, {}
  for _, slot in ipairs(slots) do
    local step, record = string.match(slot, '^#%d+'), nil
    record, leftForErrors[step] = cutError(withoutHeldOutput(records[slot]), leftForErrors[step] or bytes)
    record, left[step] = cutOutput(record, left[step] or bytes)
    lines[#lines + 1] = slot .. '\t' .. record
  end
end

-- The lines of a row, with at most `bytes` of each step's output.
local function stepLines(records, bytes)
  local lines, items = { '' }, nil
  for slot, record in pairs(records) do
    if record ~= '' and bytes and isItem(records, slot) then
      items = with(items, slot)
    elseif record ~= '' then
      record = withoutHeldOutput(record)
      if bytes and #record > bytes then record = cutOutput(record, bytes) end
      lines[#lines + 1] = slot .. '\t' .. record
    end
  end
  if items then addItemLines(lines, records, items, bytes) end
  return table.concat(lines, '\n')
end
