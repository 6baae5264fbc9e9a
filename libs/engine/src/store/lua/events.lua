-- Stored events. Each partition has its own copy of an event, under the same id.
-- A channel is `audience \t type \t key`. The audience is an owner, or `*` and a kind of subject for every owner's.
-- keys.storedEvents sorts `channel \t runtime \t id`, with `*` for any runtime, so a look-up reads only its matches.
-- An event sent with its owner's own rights has `!` before the runtime, so that it cannot crowd out another.
-- The payload outlives the event's age for as long as a waiter holds it: `holders` counts those, and the store.

local function channelOf(audience, event)
  return audience .. '\t' .. event.type .. '\t' .. event.key .. '\t'
end

local function entriesOf(id, event)
  local entries = {}
  for _, audience in ipairs(event.audiences) do
    for _, runtime in ipairs(event.runtimes or { '*' }) do
      entries[#entries + 1] = channelOf(audience, event) .. (event.fromOwner and '!' or '') .. runtime .. '\t' .. id
    end
  end
  return entries
end

local function holdEvent(id)
  call('HINCRBY', keys.event .. id, 'holders', 1)
end

local function releaseEvent(id)
  if call('HINCRBY', keys.event .. id, 'holders', -1) <= 0 then call('DEL', keys.event .. id, keys.eventPayload .. id) end
end

local function dropEvent(id)
  local event = cjson.decode(call('HGET', keys.event .. id, 'event'))
  for _, entry in ipairs(entriesOf(id, event)) do call('ZREM', keys.storedEvents, entry) end
  if call('HINCRBY', keys.eventBytes, event.owner, -event.bytes) <= 0 then call('HDEL', keys.eventBytes, event.owner) end
  call('ZREM', keys.eventExpiries, id)
  releaseEvent(id)
end

local function expireEvents(limit)
  local expired = call('ZRANGEBYSCORE', keys.eventExpiries, '-inf', now - settings.eventAge, 'LIMIT', 0, limit)
  for _, id in ipairs(expired) do dropEvent(id) end
  return #expired
end
