-- Takes an envelope that is due or holds an event, or whose holder was given up for dead.
-- Item: id, token. Result: its record as JSON, or 'nothing'.
-- Needs: guard, envelope

-- Here an event and a timeout stop racing.
local function beginFire(envelope)
  local isDue = envelope.due <= now
  if envelope.kind ~= 'event' then return isDue and { cause = envelope.kind, dueAt = envelope.due } end
  local event = (isDue and closeWait or eventFor)(envelope.subject)
  if event then return { cause = 'event', event = event, dueAt = createdAt(event) } end
  return isDue and { cause = 'timeout', dueAt = envelope.due }
end

local function handle(item)
  local envelope = loadEnvelope(item.id)
  if not envelope or envelope.endedAt then return 'nothing' end
  local fire = envelope.fire
  if envelope.status == 'firing' then
    if not takeOver(item.id, item.id, item.token) then return 'nothing' end
    fire.takeovers, fire.isUnknown = (fire.takeovers or 0) + 1, true
  else
    if fire and envelope.due > now then return 'nothing' end
    fire = fire or beginFire(envelope)
    if not fire or not acquire(item.id, item.id, item.token, 'pool', envelope.pool) then return 'nothing' end
    envelope.status, envelope.fire = 'firing', fire
  end
  return saveEnvelope(envelope)
end
