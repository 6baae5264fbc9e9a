-- Grants a standing approval, or revokes it when there is no record. Granting again keeps the first record.
-- Item: runtime, field, record? (JSON). Result: {earlier?}, the record that was there.

local function handle(item)
  local key = keys.standingApprovals .. item.runtime
  local earlier = call('HGET', key, item.field)
  if item.record then call('HSETNX', key, item.field, item.record) else call('HDEL', key, item.field) end
  return { earlier = earlier or nil }
end
