-- Deletes envelopes that ended longer ago than they are kept.
-- Item: limit. Result: {seen}.
-- Needs: envelope

local function handle(item)
  local expired = call('ZRANGEBYSCORE', keys.envelopeExpiries, '-inf', now - settings.rewakeHistoryAge, 'LIMIT', 0, item.limit)
  for _, subject in ipairs(expired) do deleteEnded(loadEnvelope(subject)) end
  return { seen = #expired }
end
