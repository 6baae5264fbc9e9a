-- Stamps a store that is new, or that came back empty.
-- Item: format, partitions. Result: the stored format and partitions, and createdAt if the stamp has one.

local function handle(item)
  local stored = call('HMGET', keys.meta, 'format', 'partitions', 'createdAt')
  if stored[1] then return { format = tonumber(stored[1]), partitions = tonumber(stored[2]), createdAt = tonumber(stored[3]) } end
  call('HSET', keys.meta, 'format', item.format, 'partitions', item.partitions, 'createdAt', digits(now))
  return { format = item.format, partitions = item.partitions, createdAt = now }
end
