-- Removes an API key. Item: id. Result: {record}, or refused: 'unknown'.
-- The record is remembered for a while, so that a caller who repeats the request hears the same answer.

local function handle(item)
  local remembered = keys.idempotency .. 'revoked:' .. item.id
  local record = call('HGET', keys.apiKeys, item.id) or call('GET', remembered)
  if not record then return { refused = 'unknown' } end
  if call('HDEL', keys.apiKeys, item.id) == 1 then call('SET', remembered, record, 'PX', settings.idempotencyWindow) end
  return { record = record }
end
