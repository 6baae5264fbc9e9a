import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const folder = process.env.FLEET_FOLDER;

/** Writes each call to a file first, then misbehaves as its params ask. */
async function run(
  { until, blocksUntil, crash, freezeAfter, fails },
  { taskId, scheduledFor, idempotencyKey },
) {
  const step = Number(idempotencyKey.split(':').at(-1));
  const call = { pid: process.pid, taskId, tick: scheduledFor.getTime(), step, key: idempotencyKey };
  appendFileSync(join(folder, 'calls.jsonl'), `${JSON.stringify(call)}\n`);
  if (crash) process.kill(process.pid, 'SIGKILL');
  await sleep(10);
  if (fails) throw new Error('it broke');
  while (until && !existsSync(join(folder, until))) await sleep(50);
  while (blocksUntil && !existsSync(join(folder, blocksUntil)))
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  // Queued behind the write that records this step, so the process stops before it reads the reply.
  if (freezeAfter) process.nextTick(() => setImmediate(() => process.kill(process.pid, 'SIGSTOP')));
  return process.pid;
}

/** Notes each point of its loop, and dies there if it is the first to reach the one that its params name. */
const agent = {
  durable: true,
  async run({ diesAt }, ctx) {
    const reach = (point) => {
      if (point !== diesAt || existsSync(join(folder, ctx.runId))) return;
      appendFileSync(join(folder, ctx.runId), '');
      process.kill(process.pid, 'SIGKILL');
    };
    const seen = [];
    for (const name of ['think 0', 'act 0', 'think 1', 'act 1']) {
      const work = () => {
        appendFileSync(join(folder, 'calls.jsonl'), `${JSON.stringify({ runId: ctx.runId, name })}\n`);
        reach(`in ${name}`);
        return name;
      };
      seen.push(await ctx.step(name, work, { idempotent: name.startsWith('think') }));
      // The tool's own code, until the result has reached Redis.
      while (diesAt === `after ${name}` && !(await isStored(ctx, name))) await sleep(10);
      reach(`after ${name}`);
    }
    return seen;
  },
};

async function isStored({ tickwright, runId }, name) {
  const { steps } = await tickwright.runs.get(runId);
  return steps[0].parts.some((part) => part.name === name && part.status === 'done');
}

export default {
  runtimes: [{ id: 'agent:test', tools: { agent, charge: { run }, sync: { idempotent: true, run } } }],
};
