-- Item: owner, changes (null removes a field), pause? ({by, reason}; kept as it is when already paused). Result: 'changed'.

local PAUSES_KEPT = 20

local function handle(item)
  local overrides = cjson.decode(call('HGET', keys.owners, item.owner) or '{}')
  -- A tick that passed in a pause may be claimed only after it, so the last few are remembered.
  if overrides.paused and item.changes.paused == cjson.null then
    overrides.pauses = with(overrides.pauses, { from = overrides.paused.at, to = now })
    if #overrides.pauses > PAUSES_KEPT then table.remove(overrides.pauses, 1) end
  end
  for field, value in pairs(item.changes) do overrides[field] = value ~= cjson.null and value or nil end
  if item.pause and not overrides.paused then overrides.paused = { by = item.pause.by, reason = item.pause.reason, at = now } end
  if next(overrides) then
    call('HSET', keys.owners, item.owner, cjson.encode(overrides))
  else
    call('HDEL', keys.owners, item.owner)
  end
  return 'changed'
end
