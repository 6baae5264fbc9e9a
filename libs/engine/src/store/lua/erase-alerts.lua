-- Looks at a page of the alerts that are still to be sent, and deletes those about one owner.
-- Item: owner, after, limit. Result: {erased, after?}.
-- Needs: alert, guard

local function handle(item)
  local after, ids = unpack(call('SSCAN', keys.alerts, item.after == '' and '0' or item.after, 'COUNT', item.limit))
  local erased = 0
  for _, id in ipairs(ids) do
    if cjson.decode(call('HGET', keys.open .. id, 'data')).owner == item.owner then
      release(id, id)
      clearTimer(ALERT_POOL, id)
      deleteAlert(id)
      erased = erased + 1
    end
  end
  return { erased = erased, after = after ~= '0' and after or nil }
end
