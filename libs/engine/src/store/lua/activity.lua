-- The activity of one call is one stream entry: the field `lines`, with a line each of tab-separated
--   type, owner, runtime, task id, run id, slot, more fields as a JSON object, the start of an output's JSON.
-- The last five may be empty. A slot is a step's index, with `.N` for a branch or an item.
-- The stream is capped by size and age. `trimmed` in keys.activityMeta is the id of the newest entry dropped.

local activityLines = {}

local function emitLine(line)
  activityLines[#activityLines + 1] = line
end

-- `about` has the owner and the runtime, which decide who may see it. `fields` is a table, or an object as JSON.
local function emit(kind, about, taskId, runId, fields)
  local json = type(fields) == 'table' and cjson.encode(fields) or fields or ''
  emitLine(kind .. '\t' .. about.owner .. '\t' .. about.runtime .. '\t' .. (taskId or '') .. '\t' .. (runId or '') .. '\t\t' .. json .. '\t')
end

local ENTRY_OVERHEAD = 16

-- Returns the bytes that are left.
local function dropEntry(entry)
  call('XDEL', keys.activity, entry[1])
  call('HSET', keys.activityMeta, 'trimmed', entry[1])
  return call('HINCRBY', keys.activityMeta, 'bytes', -#entry[2][2] - ENTRY_OVERHEAD)
end

finishers[#finishers + 1] = function()
  if not activityLines[1] then return end
  local lines = table.concat(activityLines, '\n')
  call('XADD', keys.activity, '*', 'lines', lines)
  local bytes = call('HINCRBY', keys.activityMeta, 'bytes', #lines + ENTRY_OVERHEAD)
  while bytes > settings.activityBytes do
    if call('XLEN', keys.activity) == 1 then return call('HSET', keys.activityMeta, 'bytes', #lines + ENTRY_OVERHEAD) end
    bytes = dropEntry(call('XRANGE', keys.activity, '-', '+', 'COUNT', 1)[1])
  end
end
