-- Lets a list find the few records with an unusual status among millions. Active tasks and successful runs are the
-- many, and have no entry. All open runs share one index.

local RUN_INDEXES = { 'open', 'PARTIAL', 'FAILURE', 'CANCELLED', 'SKIPPED', 'MISSED' }

local function fileRun(id, status)
  if status ~= 'SUCCESS' then share('ZADD', keys.runsByStatus .. status, '0', id) end
end

-- Takes the run out of the index of this status, or else out of all.
local function unfileRun(id, status)
  if status then return share('ZREM', keys.runsByStatus .. status, id) end
  for _, each in ipairs(RUN_INDEXES) do unfileRun(id, each) end
end

-- With no status, for a task that is being deleted.
local function setStatus(task, status)
  if task.status ~= 'active' then share('ZREM', keys.tasksByStatus .. task.status, task.id) end
  if status and status ~= 'active' then share('ZADD', keys.tasksByStatus .. status, '0', task.id) end
  task.status = status
end
