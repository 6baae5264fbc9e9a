-- The last step of an erasure. Its activity names nobody, and lets the entries before it expire: the newest never does.
-- Item: owner. Result: {erased}.
-- Needs: activity

local function handle(item)
  emit('owner.erased', { owner = 'system:system', runtime = '' })
  return { erased = call('HDEL', keys.owners, item.owner) }
end
