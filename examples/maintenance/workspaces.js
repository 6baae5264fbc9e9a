import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, createMaintenanceJobs } from 'tickwright/client';

const client = createClient();
const jobs = createMaintenanceJobs(client, {
  runtime: 'agent:memory',
  tool: 'memory.consolidate',
  timezone: 'Asia/Seoul',
  jitter: '30m',
});

// A host can do this for every workspace at each start: the same cron changes nothing.
for (const workspaceId of ['acme', 'globex']) {
  const task = await jobs.register(workspaceId, '0 3 * * *');
  console.log(`${workspaceId}: ${task.change}, next run at ${task.nextRunAt}`);

  // Run it now, so that there is something to see before 03:00.
  let run = await client.tasks.run(task.id);
  while (run.completedAt === null) run = await sleep(50).then(() => client.runs.get(run.id));
  console.log(`${workspaceId}: ${run.status} ${JSON.stringify(run.steps[0]?.output)}`);
}

await jobs.unregister('globex');
console.log(`globex was deleted; registered: ${await jobs.isRegistered('globex')}`);
