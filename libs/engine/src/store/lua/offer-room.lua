-- Offers the room that time or a changed limit has made.
-- Item: limit, rule?. Result: as offerRoom.
-- Needs: limit

local function handle(item)
  return offerRoom(loadLimit(item.limit, item.rule))
end
