-- Lets one more secret stand for a key. Item: id, digest, limit. Result: 'added', 'revoked' or 'too_many'.

local function handle(item)
  local stored = call('HGET', keys.apiKeys, item.id)
  if not stored then return 'revoked' end
  local record = cjson.decode(stored)
  record.digests = with(record.digests, item.digest)
  if #record.digests > item.limit then return 'too_many' end
  call('HSET', keys.apiKeys, item.id, cjson.encode(record))
  return 'added'
end
