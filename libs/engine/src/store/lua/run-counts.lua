-- What the overview's charts show (see run-counts.ts): a hash per minute and one per hour, which expire.
-- Fields: a count per status; and for scheduled runs `started`, and `lateSum` and `lateMax` in milliseconds.
-- The metrics read `total` (see telemetry/totals.ts), which stays and also has `late<N>` for starts under 2^N ms.
-- A call adds up in memory and writes once, so a storm pays per call and not per run.

local runCounts, startsByPower, worstLateness = {}, {}, nil

local function countRuns(field, amount)
  runCounts[field] = (runCounts[field] or 0) + amount
end

local function countStart(trigger, due)
  if trigger ~= 'schedule' then return end
  local lateness = math.max(0, now - due)
  countRuns('started', 1)
  countRuns('lateSum', lateness)
  local _, power = math.frexp(lateness)
  startsByPower[power] = (startsByPower[power] or 0) + 1
  worstLateness = math.max(worstLateness or 0, lateness)
end

finishers[#finishers + 1] = function()
  if not next(runCounts) then return end
  local total = keys.runCounts .. 'total'
  for field, amount in pairs(runCounts) do call('HINCRBY', total, field, string.format('%d', amount)) end
  for power, starts in pairs(startsByPower) do call('HINCRBY', total, 'late' .. power, starts) end
  for _, span in ipairs({ { size = 60000, kept = 60 }, { size = 3600000, kept = 24 } }) do
    local number = math.floor(now / span.size)
    local key = keys.runCounts .. span.size .. ':' .. number
    for field, amount in pairs(runCounts) do call('HINCRBY', key, field, string.format('%d', amount)) end
    if worstLateness and worstLateness > (tonumber(call('HGET', key, 'lateMax')) or 0) then
      call('HSET', key, 'lateMax', worstLateness)
    end
    call('PEXPIREAT', key, (number + span.kept) * span.size)
  end
end
