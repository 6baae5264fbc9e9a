-- Leases. Work in progress is a hash at keys.open with its `holder` (a token), the name of its `lease`, its `pool`,
-- and a count of `takeovers` since it last moved on. keys.deadlines says when each holder is presumed dead.
-- The hash is the fence: a holder whose lease ran out may still write until another has replaced it.
-- Needs: outbox

-- The arguments after the token are more fields for the hash.
local function acquire(id, lease, token, ...)
  if not call('SET', keys.lease .. lease, token, 'NX', 'PX', settings.lease) then return false end
  call('ZADD', keys.deadlines, now + settings.lease, id)
  call('HSET', keys.open .. id, 'holder', token, ...)
  return true
end

-- Only once the reconciler has given up on the holder, which it shows by removing the deadline.
local function takeOver(id, lease, token)
  if call('ZSCORE', keys.deadlines, id) then return false end
  -- A dead worker's stalled jobs all come back together, which must not undo the spreading of takeovers.
  local pool, offeredFor = unpack(call('HMGET', keys.open .. id, 'pool', 'offeredFor'))
  if offeredFor and tonumber(offeredFor) > now then
    deliverAt(pool, id, tonumber(offeredFor))
    return false
  end
  if not acquire(id, lease, token) then return false end
  call('HINCRBY', keys.open .. id, 'takeovers', 1)
  return true
end

-- For the fenced holder alone, who then deletes the hash or its `holder`.
local function release(id, lease)
  call('DEL', keys.lease .. lease)
  call('ZREM', keys.deadlines, id)
end
