-- Takes an alert that is due, or whose holder was given up for dead.
-- Item: id, token. Result: {type, data, attempt}, or 'nothing'.
-- Needs: guard

local function handle(item)
  local key = keys.open .. item.id
  local kind, data, holder, due = unpack(call('HMGET', key, 'type', 'data', 'holder', 'due'))
  if not kind or tonumber(due) > now then return 'nothing' end
  if not (holder and takeOver or acquire)(item.id, item.id, item.token) then return 'nothing' end
  return { type = kind, data = data, attempt = call('HINCRBY', key, 'attempts', 1) }
end
