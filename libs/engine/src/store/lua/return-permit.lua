-- Takes a permit back, unless it has passed to another holder.
-- Item: limit, permit, token. Result: as offerRoom.
-- Needs: limit

local function handle(item)
  local permits = keys.permits .. item.limit
  if call('HGET', permits, item.permit) == item.token then call('HDEL', permits, item.permit) end
  return offerRoom(loadLimit(item.limit))
end
