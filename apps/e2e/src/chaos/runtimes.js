export const TOOLS_RUNTIME = 'agent:test';
export const HOOKS_RUNTIME = 'agent:other';

/** Returns a receipt that no other call has, which ties a step in history to one call. */
const tool = ({ record, sleep, newReceipt }, idempotent, limits) => ({
  idempotent,
  ...limits,
  async run(
    { step, takes, refusals = 0, losesReply },
    { taskId, runId, scheduledFor, attempt, idempotencyKey, steps },
  ) {
    const receipt = attempt > refusals ? newReceipt() : undefined;
    const saw = steps.map((output) => (typeof output === 'string' ? output : null));
    const tick = scheduledFor.getTime();
    record({ taskId, runId, tick, step, attempt, key: idempotencyKey, idempotent, receipt, saw });
    if (!receipt) throw new Error('refused, with no effect');
    if (takes) await sleep(takes);
    if (losesReply && attempt === 1)
      throw Object.assign(new Error('the reply was lost'), { name: 'OutcomeUnknownError' });
    return receipt;
  },
});

/** A model's loop in small. It returns what each call gave it, by the call's name. */
const agent = (host) => ({
  durable: true,
  async run({ step, takes, refusals, losesReply, waitFor, approval, hasChild }, ctx) {
    const given = {};
    const note = async (name, call) => (given[name] = await call(name));
    const paramsOf = (name, more) => ({ step: `${step}.${name}`, takes, ...more });
    const code = (idempotent, more) => (name) =>
      ctx.step(
        name,
        ({ attempt, idempotencyKey }) =>
          tool(host, idempotent).run(paramsOf(name, more), { ...ctx, attempt, idempotencyKey }),
        { idempotent, retryDelay: '200ms' },
      );

    await note('think', code(true, { refusals }));
    ctx.progress({ turn: 1 });
    await Promise.all([
      note('act', (name) => ctx.tool(name, 'charge', paramsOf(name, { losesReply }))),
      note('fetch', (name) => ctx.tool(name, 'metered', paramsOf(name))),
      note('nap', (name) => ctx.sleep(name, '100ms')).then(() => note('wake', code(false))),
      waitFor && note('event', (name) => ctx.waitFor(name, waitFor)),
      approval && note('approval', (name) => ctx.approval(name, approval)),
      hasChild && note('child', (name) => ctx.call(name, 'child', { takes })),
    ]);
    await note('answer', code(false));
    return given;
  },
});

const hook = ({ record, sleep }, id, idempotent) => ({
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

/** `host` is the worker's process, real or simulated. Its `record` is the side effect of each call. */
export const configOf = (host) => ({
  runtimes: [
    {
      id: TOOLS_RUNTIME,
      tools: {
        agent: agent(host),
        charge: tool(host, false),
        sync: tool(host, true),
        metered: tool(host, true, { concurrency: 40 }),
        paced: tool(host, true, { rateLimit: { max: 2, per: '1s' } }),
      },
      routines: {
        shared: {
          steps: [
            { tool: 'sync', params: { step: '0' } },
            { sleep: '200ms' },
            { tool: 'charge', params: { step: '2' } },
          ],
        },
        child: {
          steps: [
            { tool: 'sync', params: { step: '0', takes: '${{ input.takes }}' } },
            { tool: 'charge', params: { step: '1' } },
          ],
        },
      },
    },
    { id: HOOKS_RUNTIME, hooks: [hook(host, 'once', false), hook(host, 'repeatable', true)] },
  ],
});
