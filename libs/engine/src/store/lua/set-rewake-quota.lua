-- Item: runtime, quota? (without one the override goes). Result: 'changed'.

local function handle(item)
  if item.quota then
    call('HSET', keys.rewakeQuotas, item.runtime, item.quota)
  else
    call('HDEL', keys.rewakeQuotas, item.runtime)
  end
  return 'changed'
end
