-- Changes nothing. Its caller passes `once`, so that a repeat of a request that had nothing to do also does nothing.
-- Result: 'changed'.

local function handle()
  return 'changed'
end
