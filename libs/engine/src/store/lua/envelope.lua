-- The life of an envelope. Scripts change its record; its body is the user's JSON, which they never read.
-- `subject` is its minted id, and `name` the id that its user gave it, if any. `fire` is set from the first claim of
-- a fire until its end. The quota counts the runtime's pending index, so a slot cannot be freed twice.
-- Needs: activity, envelope-record, waits

local function namePrefix(envelope)
  return envelope.name .. '\t' .. envelope.owner .. '\t' .. envelope.runtime .. '\t'
end

local function pendingIndexes(envelope)
  return {
    keys.pending,
    keys.ownerPending .. envelope.owner,
    keys.runtimePending .. envelope.runtime,
    keys.hookPending .. string.match(envelope.runtime, '^agent:[^:]+') .. '\t' .. envelope.hookId,
  }
end

-- `about` and `more` are members of a JSON object, joined as text because they hold users' JSON.
local function announce(kind, envelope, more)
  local id = envelope.name and cjson.encode(envelope.name) or '"' .. envelope.subject .. '"'
  emit(kind, envelope, nil, nil, '{"envelopeId":' .. id .. ',' .. envelope.about .. ',' .. more .. '}')
end

local function announceStatus(envelope, kind)
  announce(kind, envelope, '"status":"' .. envelope.status .. '","attempt":' .. envelope.attempt)
end

-- draft: record, body, due ({at} or {after}), event? ({type, key, fromOwner?}). Returns the record as stored.
local function arm(subject, draft)
  local envelope = draft.record
  envelope.subject, envelope.status, envelope.due = subject, 'pending', draft.due.at or now + draft.due.after
  -- To the microsecond, and as text because a number would be rounded when it is written.
  envelope.since = envelope.since or string.format('%.3f', micros / 1000)
  envelope.firstScheduledAt = envelope.firstScheduledAt or createdAt(subject)
  local event = draft.event and awaitEvent({
    subject = subject, pool = envelope.pool, owner = envelope.owner, runtime = envelope.runtime,
    type = draft.event.type, key = draft.event.key, since = tonumber(envelope.since), deadline = envelope.due, used = envelope.used,
    fromOwner = draft.event.fromOwner,
  })
  call('SET', keys.envelopeBody .. subject, draft.body)
  share('ZADD', keys.envelopes, '0', subject)
  for _, index in ipairs(pendingIndexes(envelope)) do share('ZADD', index, '0', subject) end
  if envelope.name then call('ZADD', keys.envelopeNames, 0, namePrefix(envelope) .. subject) end
  deliverAt(envelope.pool, subject, event and now or envelope.due)
  announceStatus(envelope, 'rewake.scheduled')
  return saveEnvelope(envelope)
end

local function leavePending(envelope)
  for _, index in ipairs(pendingIndexes(envelope)) do share('ZREM', index, envelope.subject) end
end

-- The caller announces and saves it.
local function endEnvelope(envelope, status)
  leavePending(envelope)
  if envelope.kind == 'event' then endWait(envelope.subject) end
  envelope.status, envelope.endedAt = status, now
  envelope.due, envelope.fire = nil, nil
  share('ZADD', keys.envelopeExpiries, digits(now), envelope.subject)
end

-- `status` is 'cancelled' or 'replaced'. A hook that is being called cannot be called back, so its worker ends the
-- envelope and lets nothing follow; the slot is free at once. Returns false if there was nothing left to stop.
local function withdraw(envelope, status)
  if envelope.endedAt or envelope.withdrawn then return false end
  if envelope.status == 'firing' then
    envelope.withdrawn = status
    leavePending(envelope)
  else
    clearTimer(envelope.pool, envelope.subject)
    endEnvelope(envelope, status)
    announceStatus(envelope, 'rewake.' .. status)
  end
  saveEnvelope(envelope)
  return true
end

local function dropName(envelope)
  if envelope.name then call('ZREM', keys.envelopeNames, namePrefix(envelope) .. envelope.subject) end
end

local function deleteEnded(envelope)
  dropName(envelope)
  call('DEL', keys.envelope .. envelope.subject, keys.envelopeBody .. envelope.subject)
  call('ZREM', keys.envelopes, envelope.subject)
  call('ZREM', keys.envelopeExpiries, envelope.subject)
end
