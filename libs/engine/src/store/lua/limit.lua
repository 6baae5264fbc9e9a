-- A limit hands out permits to runs of any partition. Room goes to a waiting run as an offer, which keeps it for that
-- run; the caller then wakes the run in its own partition (see wake-run.lua).
-- keys.permits maps `run slot` to the holder's token. keys.line orders the owners who wait, and each has a line of its
-- own, oldest run first. keys.calls has the permits of the rate's window. keys.limits says when to review each limit.
-- Needs: task

-- A rule has a pool, and an owner or else runtime, tool, concurrency? and rate? ({max, per}). The newest one given holds.
local function loadLimit(id, rule)
  if rule then call('HSET', keys.limitRules, id, cjson.encode(rule)) end
  local json = not rule and call('HGET', keys.limitRules, id)
  local limit = rule or json and cjson.decode(json) or {}
  limit.id = id
  if limit.owner then limit.concurrency = ownerOverrides(limit.owner).concurrency end
  return limit
end

local function lineOf(limit, owner)
  return keys.line .. limit.id .. ':' .. owner
end

local function sendToBack(limit, owner)
  local last = call('ZRANGE', keys.line .. limit.id, -1, -1, 'WITHSCORES')[2] or 0
  call('ZADD', keys.line .. limit.id, last + 1, owner)
end

local function joinLine(limit, run, owner)
  if call('EXISTS', lineOf(limit, owner)) == 0 then sendToBack(limit, owner) end
  call('ZADD', lineOf(limit, owner), 0, run)
end

local function leaveLine(limit, run, owner)
  if call('ZREM', lineOf(limit, owner), run) == 1 and call('EXISTS', lineOf(limit, owner)) == 0 then
    call('ZREM', keys.line .. limit.id, owner)
  end
end

local function roomInRate(limit)
  if not limit.rate then return math.huge end
  call('ZREMRANGEBYSCORE', keys.calls .. limit.id, '-inf', now - limit.rate.per)
  return limit.rate.max - call('ZCARD', keys.calls .. limit.id)
end

local function roomIn(limit)
  return math.min((limit.concurrency or math.huge) - call('HLEN', keys.permits .. limit.id), roomInRate(limit))
end

-- No permit comes back to say that a rate has room again, so the limit is a subject with a timer.
local function awaitRate(limit, offers)
  local oldest = roomInRate(limit) <= offers and call('ZRANGE', keys.calls .. limit.id, 0, 0, 'WITHSCORES')[2]
  if not oldest then return end
  local due = oldest + limit.rate.per
  if (tonumber(call('ZSCORE', keys.timers .. limit.pool, limit.id)) or math.huge) <= due then return end
  clearTimer(limit.pool, limit.id)
  deliverAt(limit.pool, limit.id, due)
end

local function forgetIfIdle(limit)
  if not limit.pool or call('EXISTS', keys.permits .. limit.id, keys.offers .. limit.id) > 0 then return end
  call('HDEL', keys.limitRules, limit.id)
  call('ZREM', keys.limits, limit.id)
  clearTimer(limit.pool, limit.id)
end

-- Ends every change to a limit. Returns {offered?, hasMore?}: the runs to wake, and whether to call again.
local function offerRoom(limit)
  local PAGE = 50
  local offers = call('SCARD', keys.offers .. limit.id)
  local room, offered = roomIn(limit) - offers, nil
  for count = 0, PAGE do
    local owner = call('ZRANGE', keys.line .. limit.id, 0, 0)[1]
    if not owner then
      forgetIfIdle(limit)
      return { offered = offered }
    elseif count >= room then
      if limit.rate then awaitRate(limit, offers + count) end
      return { offered = offered }
    elseif count < PAGE then
      local run = call('ZRANGE', lineOf(limit, owner), 0, 0)[1]
      sendToBack(limit, owner)
      leaveLine(limit, run, owner)
      call('SADD', keys.offers .. limit.id, run)
      offered = with(offered, run)
    end
  end
  return { offered = offered, hasMore = true }
end
