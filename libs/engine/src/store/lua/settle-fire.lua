-- Lets go of the envelope that the caller holds, and does all that follows from its fire in the same step.
-- Item: id, token, outcome? (JSON), and one of
--   again: {due, fire}                            the same fire, later or on another worker
--   status, nextDue?, chain? (a draft), dropped?  the fire is over; `dropped` has JSON members for each record
-- Result: the envelope's status, or 'lost'.
-- Needs: guard, envelope

local function wait(envelope, due)
  if envelope.withdrawn then
    endEnvelope(envelope, envelope.withdrawn)
    return announceStatus(envelope, 'rewake.' .. envelope.status)
  end
  envelope.status, envelope.due = 'pending', due
  deliverAt(envelope.pool, envelope.subject, due)
end

local function announceFire(envelope, item, status)
  local chained = envelope.chained and ',"chainedId":"' .. envelope.chained .. '"' or ''
  announce('rewake.' .. item.status, envelope, '"status":"' .. status .. '",' .. string.sub(item.outcome, 2, -2) .. chained)
  for _, dropped in ipairs(item.dropped or {}) do announce('rewake.dropped', envelope, dropped) end
end

local function endFire(envelope, item)
  if item.nextDue or (envelope.kind == 'cron' and envelope.withdrawn) then
    announceFire(envelope, item, 'pending')
    envelope.fire = nil
    if not envelope.withdrawn then envelope.attempt = envelope.attempt + 1 end
    return wait(envelope, item.nextDue)
  end
  endEnvelope(envelope, item.status)
  envelope.chained = item.chain and not envelope.withdrawn and newId('rewake') or nil
  announceFire(envelope, item, item.status)
  -- It takes its parent's slot, so the quota cannot cut a chain.
  if envelope.chained then return arm(envelope.chained, item.chain) end
  if item.chain then
    announce('rewake.dropped', envelope, '"reason":"' .. envelope.withdrawn .. '","message":"its envelope was withdrawn during the fire"')
  end
end

local function handle(item)
  if call('HGET', keys.open .. item.id, 'holder') ~= item.token then return 'lost' end
  release(item.id, item.id, keys.open .. item.id)
  local envelope = loadEnvelope(item.id)
  -- Its timeout. Left until now, so that the way from an event to its hook is as short as it can be.
  if envelope.kind == 'event' then clearTimer(envelope.pool, item.id) end
  envelope.outcome = item.outcome or envelope.outcome
  if item.again then
    envelope.fire = cjson.encode(item.again.fire)
    wait(envelope, item.again.due)
  else
    endFire(envelope, item)
  end
  saveEnvelope(envelope)
  return envelope.status
end
