-- Withdraws a run's offer and, given its owner, its place in the line.
-- Item: limit, run, owner?. Result: as offerRoom.
-- Needs: limit

local function handle(item)
  local limit = loadLimit(item.limit)
  call('SREM', keys.offers .. limit.id, item.run)
  if item.owner then leaveLine(limit, item.run, item.owner) end
  return offerRoom(limit)
end
