-- Ends a run's wait if an event was handed to it, or else if its deadline has passed.
-- Item: id, slot?. Result: the record at that slot as it stands afterwards, or ''.
-- Needs: wake

local function handle(item)
  local key = keys.open .. item.id
  local run = call('HEXISTS', key, 'wait') == 1 and loadRun(item.id)
  local event = run and eventFor(item.id)
  if event then
    takeEvent(run, event)
  elseif run and cjson.decode(run.wait).deadline <= now then
    endRunWait(run, 'timed_out')
  end
  return item.slot and call('HGET', key, '#' .. item.slot) or ''
end
