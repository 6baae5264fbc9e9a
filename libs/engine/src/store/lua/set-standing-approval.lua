-- Grants a standing approval, or revokes it when there is no record. Granting again keeps the first record.
-- Item: runtime, owner, field, record? (JSON). Result: {earlier?}, the record that was there.

local function handle(item)
  local key = keys.standingApprovals .. item.runtime
  local earlier = call('HGET', key, item.field)
  local index, entry = keys.ownerStandingApprovals .. item.owner, item.runtime .. '\t' .. item.field
  if item.record then
    call('HSETNX', key, item.field, item.record)
    call('SADD', index, entry)
  else
    call('HDEL', key, item.field)
    call('SREM', index, entry)
  end
  return { earlier = earlier or nil }
end
