// Registers 10,000 tasks for one owner and one for another, and plays the printer that they all call.
// See README.md for how to run it.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createClient } from 'tickwright/client';

export const NOISY_TASKS = 10_000;
const BATCH = 1000;

/** The quiet owner comes last, so that nothing but fairness puts it ahead. */
export async function registerTasks(tickwright, cron) {
  const taskOf = (owner, key) => ({
    owner,
    key: `report-${key}`,
    name: 'Print a report',
    runtime: 'agent:reports',
    schedule: { cron },
    routine: [{ tool: 'report.print' }],
  });
  await tickwright.owners.update('user:noisy', { taskQuota: NOISY_TASKS });
  const registered = [];
  for (let first = 0; first < NOISY_TASKS; first += BATCH) {
    const tasks = Array.from({ length: BATCH }, (_, index) => taskOf('user:noisy', first + index));
    registered.push(...(await tickwright.tasks.registerBatch({ tasks })).items);
  }
  return [...registered, await tickwright.tasks.register(taskOf('user:quiet', 0))];
}

export const printer = { owners: [], busy: 0, mostAtOnce: 0 };

export async function print(owner) {
  printer.owners.push(owner);
  printer.mostAtOnce = Math.max(printer.mostAtOnce, ++printer.busy);
  await sleep(50);
  printer.busy -= 1;
  return 'printed';
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const server = createServer(async (request, response) =>
    response.end(await print(await text(request))),
  ).listen(7432, '127.0.0.1');
  const due = new Date(Date.now() + 90_000);
  const tasks = await registerTasks(createClient(), `${due.getUTCMinutes()} ${due.getUTCHours()} * * *`);
  console.log(`${tasks.length} tasks are due at ${tasks.at(-1).nextRunAt}`);
  while (printer.owners.length < tasks.length) {
    await sleep(5000);
    const quiet = printer.owners.indexOf('user:quiet') + 1 || 'not yet';
    console.log(
      `calls: ${printer.owners.length}, most at once: ${printer.mostAtOnce}, user:quiet's call: ${quiet}`,
    );
  }
  server.close();
}
