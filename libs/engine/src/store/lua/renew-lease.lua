-- Extends a lease, or takes it back for a late holder that nobody replaced.
-- Item: id, token. Result: 'held', 'cancelled' (held, but asked to stop) or 'lost'.

local function handle(item)
  local holder, lease, cancel = unpack(call('HMGET', keys.open .. item.id, 'holder', 'lease', 'cancel'))
  if holder ~= item.token then return 'lost' end
  call('SET', keys.lease .. (lease or item.id), item.token, 'PX', digits(settings.lease))
  share('ZADD', keys.deadlines, digits(now + settings.lease), item.id)
  return cancel and 'cancelled' or 'held'
end
