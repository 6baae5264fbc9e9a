-- The run's side of limits. Its field `limits` names those at which it had a place when it last parked.
-- A limit may be in another partition, so a place that is given up goes to keys.leavers, for the reconciler.

local function namesLimit(limits, limit)
  return limits and string.find(limits, limit, 1, true)
end

-- `limits` is ids with spaces between them, or nil for none.
local function keepPlaces(run, limits)
  if not run.limits and not limits then return end
  for limit in string.gmatch(run.limits or '', '%S+') do
    if not namesLimit(limits, limit) then call('SADD', keys.leavers, limit .. ' ' .. run.id .. ' ' .. run.owner) end
  end
  call('HDEL', keys.open .. run.id, 'limits', 'woken')
  if limits then call('HSET', keys.open .. run.id, 'limits', limits) end
  run.limits = limits
end
