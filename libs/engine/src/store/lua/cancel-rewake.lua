-- Item: subject. Result: {record}, or 'gone' when it has been replaced or has expired.
-- Needs: envelope

local function handle(item)
  local envelope = loadEnvelope(item.subject)
  if not envelope then return 'gone' end
  withdraw(envelope, 'cancelled')
  return { record = encodeEnvelope(envelope) }
end
