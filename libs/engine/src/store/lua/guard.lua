-- Leases. Work in progress is a hash at keys.open with its `holder` (a token), its `pool`, the name of its `lease`
-- (default: its id), and a count of `takeovers` since it last moved on. keys.deadlines says when each holder is presumed dead.
-- The hash is the fence: a holder whose lease ran out may still write until another has replaced it.
-- Needs: outbox

-- The arguments after the token are more fields for the hash.
local function acquire(id, lease, token, ...)
  if not call('SET', keys.lease .. lease, token, 'NX', 'PX', digits(settings.lease)) then return false end
  share('ZADD', keys.deadlines, digits(now + settings.lease), id)
  call('HSET', keys.open .. id, 'holder', token, ...)
  return true
end

-- Work on its last takeover goes one at a time, so that a tool which crashes its worker cannot take the same
-- bystanders with it to the end. The wait is bounded, because the step ahead may be a long one.
local function takeLastChance(id, offeredFor)
  local patience = 10 * settings.lease
  local ahead = call('GET', keys.lastChance)
  local isTaken = ahead and call('HEXISTS', keys.open .. ahead, 'takeovers') == 1
    and (tonumber(call('ZSCORE', keys.deadlines, ahead)) or 0) > now
  if isTaken then return now >= offeredFor + patience end
  return call('SET', keys.lastChance, id, 'PX', patience)
end

-- Only once the reconciler has given up on the holder, which it shows by removing the deadline.
local function takeOver(id, lease, token)
  if call('ZSCORE', keys.deadlines, id) then return false end
  local pool, offeredFor, takeovers = unpack(call('HMGET', keys.open .. id, 'pool', 'offeredFor', 'takeovers'))
  offeredFor = tonumber(offeredFor) or now
  local isLastChance = tonumber(takeovers) == settings.maxTakeovers - 2
  -- A dead worker's stalled jobs all come back together, which must not undo the spreading of takeovers.
  if offeredFor > now or (isLastChance and not takeLastChance(id, offeredFor)) then
    deliverAt(pool, id, math.max(offeredFor, now + math.random(math.ceil(settings.lease / 10))))
    return false
  end
  if not acquire(id, lease, token) then
    -- The lease has outlived its deadline, and with the deadline gone nothing else would offer this work again.
    deliverAt(pool, id, now + math.max(call('PTTL', keys.lease .. lease), math.ceil(settings.lease / 10)))
    return false
  end
  call('HINCRBY', keys.open .. id, 'takeovers', 1)
  call('HINCRBY', keys.runCounts .. 'total', 'takeovers', 1)
  return true
end

-- For the fenced holder alone, who also deletes the hash or its `holder`. Further arguments are keys to delete.
local function release(id, lease, ...)
  call('DEL', keys.lease .. lease, ...)
  share('ZREM', keys.deadlines, id)
end
