-- Stores an envelope, in place of the one with the same id, owner and runtime.
-- Item: a draft (see `arm`). Result: its record, or refused: 'quota' with the quota.
-- Needs: envelope

local function findNamesake(record)
  local prefix = namePrefix(record)
  local entry = call('ZRANGEBYLEX', keys.envelopeNames, '[' .. prefix, '(' .. prefix .. '~', 'LIMIT', 0, 1)[1]
  if entry then return loadEnvelope(string.sub(entry, #prefix + 1)) end
  local minted = loadEnvelope(record.name)
  if minted and not minted.name and minted.owner == record.owner and minted.runtime == record.runtime then return minted end
end

local function quotaOf(runtime)
  local own, inherited = unpack(call('HMGET', keys.rewakeQuotas, runtime, string.match(runtime, '^agent:[^:]+')))
  return tonumber(own or inherited or settings.rewakeQuota or '')
end

local function handle(item)
  local record = item.record
  local old = record.name and findNamesake(record)
  local inheritsSlot = old and not old.endedAt and not old.withdrawn
  local quota = not inheritsSlot and quotaOf(record.runtime)
  if quota and call('ZCARD', keys.runtimePending .. record.runtime) >= quota then return { refused = 'quota', quota = quota } end
  if old then
    withdraw(old, 'replaced')
    -- Not kept, or an id that is replaced every second would fill Redis.
    if old.endedAt then deleteEnded(old) else dropName(old) end
  end
  return arm(newId('rewake'), item)
end
