-- Gives a run a permit, or a place in the line. Nobody passes those who wait.
-- Item: limit, rule, run, owner, permit (`run slot`), token. Result: as offerRoom, with isGranted.
-- Needs: limit

local function handle(item)
  local limit = loadLimit(item.limit, item.rule)
  local permits, offers = keys.permits .. limit.id, keys.offers .. limit.id
  call('ZADD', keys.limits, 'NX', now, limit.id)
  -- A run's new holder succeeds to the permit of the last one.
  local isItsTurn = call('SREM', offers, item.run) + call('HDEL', permits, item.permit) > 0
  local room = roomIn(limit)
  local isGranted = room > 0 and (isItsTurn or (room > call('SCARD', offers) and call('EXISTS', keys.line .. limit.id) == 0))
  if isGranted then
    leaveLine(limit, item.run, item.owner)
    call('HSET', permits, item.permit, item.token)
  else
    joinLine(limit, item.run, item.owner)
  end
  if isGranted and limit.rate then
    call('ZADD', keys.calls .. limit.id, now, newId('call'))
    call('PEXPIRE', keys.calls .. limit.id, limit.rate.per)
  end
  local result = offerRoom(limit)
  result.isGranted = isGranted
  return result
end
