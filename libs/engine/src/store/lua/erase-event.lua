-- Takes an event out of the store before its time.
-- Item: id. Result: 'erased'.
-- Needs: events

local function handle(item)
  if call('ZSCORE', keys.eventExpiries, item.id) then dropEvent(item.id) end
  return 'erased'
end
