import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const folder = process.env.FLEET_FOLDER;

/** Writes each call to a file first, then misbehaves as its params ask. */
async function run({ until, blocksUntil, crash, freezeAfter }, { taskId, scheduledFor, idempotencyKey }) {
  const step = Number(idempotencyKey.split(':').at(-1));
  const call = { pid: process.pid, taskId, tick: scheduledFor.getTime(), step, key: idempotencyKey };
  appendFileSync(join(folder, 'calls.jsonl'), `${JSON.stringify(call)}\n`);
  if (crash) process.kill(process.pid, 'SIGKILL');
  await sleep(10);
  while (until && !existsSync(join(folder, until))) await sleep(50);
  while (blocksUntil && !existsSync(join(folder, blocksUntil)))
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  // Queued behind the write that records this step, so the process stops before it reads the reply.
  if (freezeAfter) process.nextTick(() => setImmediate(() => process.kill(process.pid, 'SIGSTOP')));
  return process.pid;
}

export default {
  runtimes: [{ id: 'agent:test', tools: { charge: { run }, sync: { idempotent: true, run } } }],
};
