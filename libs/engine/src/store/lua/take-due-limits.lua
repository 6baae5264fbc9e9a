-- Hands one reconciler the limits that are due for review, and hides them from the others until the next.
-- Item: interval, count. Result: {limits?: [{id, rule}]}.

local function handle(item)
  local limits
  for _, id in ipairs(call('ZRANGEBYSCORE', keys.limits, '-inf', now, 'LIMIT', 0, item.count)) do
    call('ZADD', keys.limits, now + item.interval, id)
    limits = with(limits, { id = id, rule = cjson.decode(call('HGET', keys.limitRules, id)) })
  end
  return { limits = limits }
end
