-- Takes, keeps or leaves a seat: a lease on a duty that has no record, such as listening to an MCP server.
-- Item: name, token, isLeaving?
-- Result: 'held' or 'not_held'.

local function handle(item)
  local seat = keys.seat .. item.name
  if call('GET', seat) == item.token then call('DEL', seat) end
  local isHeld = not item.isLeaving and call('SET', seat, item.token, 'NX', 'PX', settings.lease)
  return isHeld and 'held' or 'not_held'
end
