-- How many replicas must hold this call's writes before its caller may act on them, or -1 if Redis will not say.

local function replicasToAwait()
  if settings.waitForReplicas ~= 'auto' then return settings.waitForReplicas end
  local info = redis.pcall('INFO', 'replication')
  if type(info) ~= 'string' then return -1 end
  if string.find(info, 'repl_backlog_active:0', 1, true) then return 0 end
  local _, online = string.gsub(info, 'state=online', '')
  -- A replica that has just left may have been promoted, so it counts for a while. The key is named after this
  -- primary's history, which a promotion ends: the new primary does not wait for the old one's replicas.
  local key = keys.replicas .. (string.match(info, 'master_replid:(%x+)') or '')
  local recently = tonumber(call('GET', key)) or 0
  if recently > online then return recently end
  if online > 0 then call('SET', key, online, 'PX', math.ceil(settings.lease / 2)) end
  return online
end
