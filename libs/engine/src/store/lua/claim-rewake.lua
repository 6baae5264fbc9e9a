-- Takes an envelope that is due or holds an event, or whose holder was given up for dead.
-- Item: id, token. Result: its record, or 'nothing'.
-- Needs: guard, envelope

local function newFire(cause, dueAt, event)
  return '{"cause":"' .. cause .. '","dueAt":' .. digits(dueAt) .. (event and ',"event":"' .. event .. '"}' or '}')
end

-- Here an event and a timeout stop racing.
local function beginFire(envelope)
  local isDue = envelope.due <= now
  if envelope.kind ~= 'event' then return isDue and newFire(envelope.kind, envelope.due) end
  local event = (isDue and closeWait or eventFor)(envelope.subject)
  if event then return newFire('event', createdAt(event), event) end
  return isDue and newFire('timeout', envelope.due)
end

local function handle(item)
  local envelope = loadEnvelope(item.id)
  if not envelope or envelope.endedAt then return 'nothing' end
  if envelope.status == 'firing' then
    if not takeOver(item.id, item.id, item.token) then return 'nothing' end
    local fire = cjson.decode(envelope.fire)
    fire.takeovers, fire.isUnknown = (fire.takeovers or 0) + 1, true
    envelope.fire = cjson.encode(fire)
  else
    if envelope.fire and envelope.due > now then return 'nothing' end
    local fire = envelope.fire or beginFire(envelope)
    if not fire or not acquire(item.id, item.id, item.token, 'pool', envelope.pool) then return 'nothing' end
    envelope.status, envelope.fire = 'firing', fire
  end
  return saveEnvelope(envelope)
end
