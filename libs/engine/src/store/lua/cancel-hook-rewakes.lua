-- Cancels one page of a hook's pending envelopes, oldest first, so that a chain cannot slip behind the cursor.
-- Item: base (agent:<name>), hookId, runtime? (default: every id under the base), owner?, after?, limit.
-- Result: {cancelled, after?}.
-- Needs: envelope

local function isChosen(item, envelope)
  if item.owner and item.owner ~= envelope.owner then return false end
  return not item.runtime or item.runtime == envelope.runtime
end

local function handle(item)
  local index = keys.hookPending .. item.base .. '\t' .. item.hookId
  local page = call('ZRANGEBYLEX', index, '(' .. (item.after or ''), '+', 'LIMIT', 0, item.limit)
  local cancelled = 0
  for _, subject in ipairs(page) do
    local envelope = loadEnvelope(subject)
    if isChosen(item, envelope) and withdraw(envelope, 'cancelled') then cancelled = cancelled + 1 end
  end
  return { cancelled = cancelled, after = page[item.limit] }
end
