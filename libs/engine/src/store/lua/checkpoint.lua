-- Records steps of a run: usually one that ended, and the mark on the next.
-- Item: id, token, changes. Result: 'held', 'cancelled' (recorded, but asked to stop) or 'lost' (nothing written).
-- Needs: steps

local function handle(item)
  local key = keys.open .. item.id
  local stored = call('HMGET', key, 'holder', 'cancel', 'takeovers', 'about')
  if stored[1] ~= item.token then return 'lost' end
  storeSteps(key, item.changes)
  local hasMovedOn = announceSteps(item.id, stored[4], item.changes)
  if hasMovedOn and stored[3] then call('HDEL', key, 'takeovers') end
  return stored[2] and 'cancelled' or 'held'
end
