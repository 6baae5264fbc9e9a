-- An envelope's record is columns (see columns.ts and envelope-record.ts): subject, status, attempt, due, endedAt,
-- fire (JSON), withdrawn, chained, outcome (JSON), and then the facts that never change, as `factsOf` lists them.
-- Needs: columns

local STATE, FACTS_IN_USE = 'sssssssss', 'sssssss'

local function loadEnvelope(subject)
  local text = call('GET', keys.envelope .. subject)
  if not text then return nil end
  local _, status, attempt, due, endedAt, fire, withdrawn, chained, outcome, factsAt = struct.unpack(STATE, text)
  local kind, pool, owner, runtime, hookId, name, about = struct.unpack(FACTS_IN_USE, text, factsAt)
  return {
    subject = subject, status = status, attempt = tonumber(attempt), due = tonumber(due), endedAt = tonumber(endedAt),
    fire = unlessEmpty(fire), withdrawn = unlessEmpty(withdrawn), chained = unlessEmpty(chained), outcome = outcome,
    kind = kind, pool = pool, owner = owner, runtime = runtime, hookId = hookId, name = unlessEmpty(name), about = about,
    facts = string.sub(text, factsAt),
  }
end

local function factsOf(envelope)
  return struct.pack(
    FACTS_IN_USE .. 'sss', envelope.kind, envelope.pool, envelope.owner, envelope.runtime, envelope.hookId, envelope.name or '',
    envelope.about, digits(envelope.firstScheduledAt), envelope.since, table.concat(envelope.used or {}, ' ')
  )
end

local function encodeEnvelope(envelope)
  return struct.pack(
    STATE .. 'c0', envelope.subject, envelope.status, digits(envelope.attempt), digitsOrEmpty(envelope.due),
    digitsOrEmpty(envelope.endedAt), envelope.fire or '', envelope.withdrawn or '', envelope.chained or '',
    envelope.outcome or '', envelope.facts or factsOf(envelope)
  )
end

-- Returns what it stored.
local function saveEnvelope(envelope)
  local text = encodeEnvelope(envelope)
  call('SET', keys.envelope .. envelope.subject, text)
  return text
end
