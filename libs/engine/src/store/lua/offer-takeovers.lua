-- Offers work whose holder's deadline has passed to the fleet, each in a job of its own.
-- Item: limit, seed. Result: {offered}.
-- Needs: outbox

-- Reconcilers call this often, so a gap between calls may have been an outage, in which no holder could renew.
local function hasBeenReachableForALease()
  local since, last = unpack(call('HMGET', keys.reachable, 'since', 'last'))
  if not last or now - last > settings.lease / 2 then since = now end
  call('HSET', keys.reachable, 'since', since, 'last', now)
  return now - since >= settings.lease
end

local function handle(item)
  if not hasBeenReachableForALease() then return { offered = 0 } end
  math.randomseed(item.seed)
  local expired = call('ZRANGEBYSCORE', keys.deadlines, '-inf', '(' .. now, 'LIMIT', 0, item.limit)
  for _, id in ipairs(expired) do
    call('ZREM', keys.deadlines, id)
    local pool, takeovers = unpack(call('HMGET', keys.open .. id, 'pool', 'takeovers'))
    -- Work that was hit twice may be crashing its worker, so it is spread wide, away from its bystanders.
    local spread = takeovers and 2 * settings.lease or settings.lease / 10
    if pool then
      local delay = math.floor(math.random() * spread)
      call('HSET', keys.open .. id, 'offeredFor', now + delay)
      addJob(pool, { id }, 0, delay)
    end
  end
  return { offered = #expired }
end
