-- Takes events past their age out of the store, and gives their owners the bytes back.
-- Item: limit. Result: {seen}.
-- Needs: events

local function handle(item)
  return { seen = expireEvents(item.limit) }
end
