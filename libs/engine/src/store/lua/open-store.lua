-- Stamps a store that is new, or that came back empty.
-- Item: format, partitions. Result: the stored format and partitions, and wasEmpty.

local function handle(item)
  local stored = call('HMGET', keys.meta, 'format', 'partitions')
  if stored[1] then return { format = tonumber(stored[1]), partitions = tonumber(stored[2]), wasEmpty = false } end
  call('HSET', keys.meta, 'format', item.format, 'partitions', item.partitions)
  return { format = item.format, partitions = item.partitions, wasEmpty = true }
end
