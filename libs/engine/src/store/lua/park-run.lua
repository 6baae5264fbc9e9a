-- Item: as in park.lua. Result: 'WAITING', 'CANCELLED' or 'lost'.
-- Needs: park

local function handle(item)
  return (park(item))
end
