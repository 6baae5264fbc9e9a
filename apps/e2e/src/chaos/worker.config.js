import { randomUUID } from 'node:crypto';
import { openSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const journal = openSync(process.env.CHAOS_JOURNAL, 'a');

/** The side effect. It is one append, so it outlives a kill and is ordered among all workers. */
function record(entry) {
  // Not Date.now(), which is skewed in some workers.
  const at = Math.round(performance.timeOrigin + performance.now());
  writeSync(journal, `${JSON.stringify({ ...entry, at, pid: process.pid })}\n`);
}

/** Returns a receipt that no other call has, which ties a step in history to one call. */
const tool = (idempotent, limits) => ({
  idempotent,
  ...limits,
  async run({ step, takes, refusals = 0 }, { taskId, runId, scheduledFor, attempt, idempotencyKey, steps }) {
    const receipt = attempt > refusals ? randomUUID() : undefined;
    const saw = steps.map((output) => (typeof output === 'string' ? output : null));
    const tick = scheduledFor.getTime();
    record({ taskId, runId, tick, step, attempt, key: idempotencyKey, idempotent, receipt, saw });
    if (!receipt) throw new Error('refused, with no effect');
    if (takes) await sleep(takes);
    return receipt;
  },
});

const hook = (id, idempotent) => ({
  id,
  event: 'preTool',
  matcher: 'deploy',
  idempotent,
  async run({ correlation, rewake: { attempt, cause, payload, dueAt } }) {
    record({ rewake: correlation, attempt, cause, event: payload.event, dueAt: dueAt.getTime(), idempotent });
    await sleep(payload.takes ?? 0);
    return { rewakes: payload.chains ? [{ trigger: { delay: '500ms' }, reason: 'chained' }] : [] };
  },
});

export default {
  runtimes: [
    {
      id: 'agent:test',
      tools: { charge: tool(false), sync: tool(true), metered: tool(true, { concurrency: 40 }) },
    },
    { id: 'agent:other', hooks: [hook('once', false), hook('repeatable', true)] },
  ],
};
