-- Hands an event to its next page of listeners.
-- Item: id. Result: {matched, hasMore?}.
-- Needs: spread

local function handle(item)
  return spreadEvent(item.id)
end
