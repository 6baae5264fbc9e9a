-- Stores an event and starts handing it out. The first partition mints its id and checks the cap; the rest copy it.
-- Item: event ({owner, type, key, audiences, runtimes?, bytes}), payload (JSON), token, and either cap or id.
-- Result: {id, token, matched, hasMore?}, or refused: 'full'. A caller that gets another's token was a repeat.
-- Needs: spread

local function hasRoom(event, cap)
  return (tonumber(call('HGET', keys.eventBytes, event.owner)) or 0) + event.bytes <= cap
end

local function store(id, event, payload)
  -- One holder is the store, and the other the spreading.
  call('HSET', keys.event .. id, 'event', cjson.encode(event), 'ticket', newId('ticket'), 'holders', 2)
  call('SET', keys.eventPayload .. id, payload)
  for _, entry in ipairs(entriesOf(id, event)) do call('ZADD', keys.storedEvents, 0, entry) end
  call('ZADD', keys.eventExpiries, createdAt(id), id)
  call('HINCRBY', keys.eventBytes, event.owner, event.bytes)
end

local function handle(item)
  local id, event = item.id, item.event
  if not id then
    -- Workers expire events, but there may be none.
    if not hasRoom(event, item.cap) then expireEvents(200) end
    if not hasRoom(event, item.cap) then return { refused = 'full' } end
    id = newId('event')
    store(id, event, item.payload)
  elseif call('EXISTS', keys.event .. id) == 0 and createdAt(id) > now - settings.eventAge then
    store(id, event, item.payload)
  end
  local result = spreadEvent(id)
  result.id, result.token = id, item.token
  return result
end
