-- Waiting for an event. A waiter is any subject, with one wait at a time, which is handed at most one event.
-- The subject keeps its own timer. This is how a run would wait:
--   parking:  event = awaitEvent({ subject = runId, since = its start, used = the ids that it took before, ... }),
--             then deliverAt(event and now or its deadline). An event that arrives later delivers it by itself.
--   claiming: it is due if eventFor(runId), or if its deadline has passed. Then closeWait(runId) decides for good
--             between the event and the timeout, and clearTimer drops the timer. Both calls may be repeated.
--   reading:  the worker gets the payload with readEventPayload (events/event-payload.ts).
--   ending:   endWait(runId), in the script that records the step and in any that ends the run, lets the payload go.
-- keys.waits holds each wait. keys.listeners sorts `channel, ticket, \t subject` for those that still listen.
-- Needs: events, outbox

local function loadWait(subject)
  local json = call('HGET', keys.waits, subject)
  return json and cjson.decode(json) or nil
end

local function audiencesOf(waiter)
  return { waiter.owner, '*' .. string.match(waiter.subject, '^%a+') }
end

-- What a key may list to reach this runtime.
local function namesOf(runtime)
  local base = string.match(runtime, '^agent:[^:]+')
  return { '*', base, runtime ~= base and runtime or nil }
end

local function hearsOwner(subject, waiter)
  return waiter.fromOwner or string.match(subject, '^%a+') ~= 'rewake'
end

local function oldestStoredMatch(waiter)
  local names = namesOf(waiter.runtime)
  if hearsOwner(waiter.subject, waiter) then
    for index = 1, #names do names[#names + 1] = '!' .. names[index] end
  end
  local isUsed, oldest = {}, nil
  for _, id in ipairs(waiter.used or {}) do isUsed[id] = true end
  local floor = string.format('event_%013x', math.max(waiter.since, now - settings.eventAge) * 1000)
  for _, audience in ipairs(audiencesOf(waiter)) do
    for _, runtime in ipairs(names) do
      local prefix = channelOf(audience, waiter) .. runtime .. '\t'
      local entries = call('ZRANGEBYLEX', keys.storedEvents, '[' .. prefix .. floor, '(' .. prefix .. '~',
        'LIMIT', 0, #(waiter.used or {}) + 1)
      for _, entry in ipairs(entries) do
        local id = string.sub(entry, #prefix + 1)
        if not isUsed[id] and (not oldest or id < oldest) then oldest = id end
      end
    end
  end
  return oldest
end

local function stopListening(wait)
  if wait.entries then call('ZREM', keys.listeners, unpack(wait.entries)) end
end

local function handOver(subject, id)
  holdEvent(id)
  call('HSET', keys.waits, subject, cjson.encode({ event = id }))
end

local function endWait(subject)
  local wait = loadWait(subject)
  if not wait then return end
  stopListening(wait)
  if wait.event then releaseEvent(wait.event) end
  call('HDEL', keys.waits, subject)
end

-- waiter: subject, pool, owner, runtime, type, key, since and deadline (both in ms), used? (event ids), fromOwner?.
-- Returns the id of the oldest stored match, which the subject now holds; with none, it listens until its deadline.
local function awaitEvent(waiter)
  local subject = waiter.subject
  endWait(subject)
  local stored = oldestStoredMatch(waiter)
  if stored then
    handOver(subject, stored)
    return stored
  end
  local ticket, entries = newId('ticket'), {}
  for index, audience in ipairs(audiencesOf(waiter)) do
    entries[index] = channelOf(audience, waiter) .. ticket .. '\t' .. subject
    call('ZADD', keys.listeners, 0, entries[index])
  end
  local wait = { entries = entries, pool = waiter.pool, runtime = waiter.runtime, deadline = waiter.deadline, fromOwner = waiter.fromOwner }
  call('HSET', keys.waits, subject, cjson.encode(wait))
end

local function eventFor(subject)
  local wait = loadWait(subject)
  return wait and wait.event
end

-- Returns the id of the event that the subject holds. With none, none will come any more.
local function closeWait(subject)
  local event = eventFor(subject)
  if not event then endWait(subject) end
  return event
end
