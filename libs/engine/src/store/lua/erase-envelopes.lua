-- Looks at a page of all envelopes, since ended ones have no index by owner, and deletes those of one owner.
-- Item: owner, after, limit. Result: {erased, after?}.
-- Needs: envelope, guard

local function erase(envelope)
  local subject = envelope.subject
  -- Without its hash, the fence refuses the result of a fire that is under way.
  release(subject, subject, keys.open .. subject)
  clearTimer(envelope.pool, subject)
  if not envelope.endedAt then endEnvelope(envelope, 'cancelled') end
  deleteEnded(envelope)
end

local function handle(item)
  local page, erased = call('ZRANGEBYLEX', keys.envelopes, '(' .. item.after, '+', 'LIMIT', 0, item.limit), 0
  for _, subject in ipairs(page) do
    local envelope = loadEnvelope(subject)
    if envelope.owner == item.owner then
      erase(envelope)
      erased = erased + 1
    end
  end
  return { erased = erased, after = page[item.limit] }
end
