-- Lets go of an alert until `retryAt`, or for good.
-- Item: id, token, retryAt?. Result: 'settled' or 'lost'.
-- Needs: alert, guard

local function handle(item)
  local key = keys.open .. item.id
  if call('HGET', key, 'holder') ~= item.token then return 'lost' end
  release(item.id, item.id)
  if item.retryAt then
    call('HDEL', key, 'holder', 'takeovers')
    call('HSET', key, 'due', item.retryAt)
    deliverAt(ALERT_POOL, item.id, item.retryAt)
  else
    deleteAlert(item.id)
  end
  return 'settled'
end
