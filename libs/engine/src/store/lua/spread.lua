-- Hands a stored event to those who were listening when it arrived, a page at a time.
-- They have a ticket below the event's own; a later waiter looked in the store for itself.
-- The place reached is kept with the event, so that any node can go on from it.
-- Needs: waits

-- The items of one call share this, so that a group of popular events holds Redis no longer than one does.
local listenersLeft = 250

local function mayReach(event, wait)
  if wait.deadline < now then return false end
  if not event.runtimes then return true end
  local names = namesOf(wait.runtime)
  for _, listed in ipairs(event.runtimes) do
    if listed == names[2] or listed == names[3] then return true end
  end
  return false
end

local function wakeListener(id, event, entry)
  local subject = string.match(entry, '[^\t]+$')
  local wait = loadWait(subject)
  if not mayReach(event, wait) or (event.fromOwner and not hearsOwner(subject, wait)) then return 0 end
  stopListening(wait)
  handOver(subject, id)
  deliver(wait.pool, subject)
  return 1
end

-- Returns how many it has woken in all, and whether there may be more.
local function spreadEvent(id)
  local key = keys.event .. id
  local json, ticket, audience, after, matched = unpack(call('HMGET', key, 'event', 'ticket', 'audience', 'after', 'matched'))
  matched = tonumber(matched) or 0
  if not ticket then return { matched = matched } end
  local event = cjson.decode(json)
  for index = tonumber(audience) or 1, #event.audiences do
    local channel = channelOf(event.audiences[index], event)
    local page = call('ZRANGEBYLEX', keys.listeners, '(' .. (after or channel), '(' .. channel .. ticket, 'LIMIT', 0, listenersLeft)
    for _, entry in ipairs(page) do matched = matched + wakeListener(id, event, entry) end
    listenersLeft = listenersLeft - #page
    if listenersLeft == 0 then
      call('HSET', key, 'matched', matched, 'audience', index, 'after', page[#page] or after or channel)
      call('ZADD', keys.spreadingEvents, now, id)
      return { matched = matched, hasMore = true }
    end
    after = nil
  end
  call('HSET', key, 'matched', matched)
  call('HDEL', key, 'ticket', 'audience', 'after')
  if audience then call('ZREM', keys.spreadingEvents, id) end
  releaseEvent(id)
  return { matched = matched }
end
