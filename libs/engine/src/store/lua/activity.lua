-- The activity of one call is one stream entry: the field `lines`, with a line each of tab-separated
--   type, owner, runtime, task id, run id, slot, more fields as a JSON object, the start of an output's JSON.
-- The last five may be empty. A slot is a step's index, with `.N` for a branch or an item.
-- The stream is capped by size. `trimmed` in keys.activityMeta is the id of the newest entry dropped.

local activityLines = {}

local function emitLine(kind, about, taskId, runId, tail)
  activityLines[#activityLines + 1] =
    kind .. '\t' .. about.owner .. '\t' .. about.runtime .. '\t' .. taskId .. '\t' .. runId .. '\t' .. tail
end

-- `about` has the owner and the runtime, which decide who may see it.
local function emit(kind, about, taskId, runId, fields)
  emitLine(kind, about, taskId or '', runId or '', fields and '\t' .. cjson.encode(fields) .. '\t' or '\t\t')
end

finishers[#finishers + 1] = function()
  if not activityLines[1] then return end
  local ENTRY_OVERHEAD = 16
  local lines = table.concat(activityLines, '\n')
  call('XADD', keys.activity, '*', 'lines', lines)
  local bytes = call('HINCRBY', keys.activityMeta, 'bytes', #lines + ENTRY_OVERHEAD)
  if bytes <= settings.activityBytes then return end
  local oldest
  while bytes > settings.activityBytes and call('XLEN', keys.activity) > 1 do
    oldest = call('XRANGE', keys.activity, '-', '+', 'COUNT', 1)[1]
    call('XDEL', keys.activity, oldest[1])
    bytes = bytes - #oldest[2][2] - ENTRY_OVERHEAD
  end
  if oldest then
    call('HSET', keys.activityMeta, 'bytes', bytes, 'trimmed', oldest[1])
  else
    call('HSET', keys.activityMeta, 'bytes', #lines + ENTRY_OVERHEAD)
  end
end
