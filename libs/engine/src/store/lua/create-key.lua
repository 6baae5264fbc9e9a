-- Stores an API key that has no secret yet. Item: key (its role and limits). Result: {id}.

local function handle(item)
  local id = newId('key')
  call('HSET', keys.apiKeys, id, cjson.encode({ key = item.key }))
  return { id = id }
end
