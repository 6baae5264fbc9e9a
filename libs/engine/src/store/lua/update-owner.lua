-- Item: owner, changes (null removes a field), pause? ({by, reason}; kept as it is when already paused). Result: 'changed'.

local function handle(item)
  local overrides = cjson.decode(call('HGET', keys.owners, item.owner) or '{}')
  for field, value in pairs(item.changes) do overrides[field] = value ~= cjson.null and value or nil end
  if item.pause and not overrides.paused then overrides.paused = { by = item.pause.by, reason = item.pause.reason, at = now } end
  if next(overrides) then
    call('HSET', keys.owners, item.owner, cjson.encode(overrides))
  else
    call('HDEL', keys.owners, item.owner)
  end
  return 'changed'
end
