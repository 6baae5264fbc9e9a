-- Drops activity that is past its age. The newest entry stays, because followers start from it.
-- Item: limit. Result: {seen}.
-- Needs: activity

local function handle(item)
  local most = math.min(item.limit, call('XLEN', keys.activity) - 1)
  local before = string.format('%d', math.max(0, now - settings.activityAge))
  local expired = most > 0 and call('XRANGE', keys.activity, '-', before, 'COUNT', most) or {}
  for _, entry in ipairs(expired) do dropEntry(entry) end
  return { seen = #expired }
end
