/** A wait that outlasts every use of a recording. */
export const LONG = '365d';

/**
 * The runtimes of a recorded store. A call's `say` names it in `onCall`. While `isRecording`, its first word
 * also makes it hang or fail. Afterwards every call succeeds.
 */
export function configFor({ library, soon, isRecording, onCall }) {
  const { OutcomeUnknownError, PermanentError, RetryAfterError, z } = library;
  const troubles = {
    hang: () => new Promise(() => {}),
    fail: () => Promise.reject(new PermanentError('no such order')),
    unsure: () => Promise.reject(new OutcomeUnknownError('the line broke')),
    busy: () => Promise.reject(new RetryAfterError('429', soon)),
    away: () => Promise.reject(new RetryAfterError('429', LONG)),
  };

  async function act(call) {
    const trouble = isRecording && troubles[call.say.split(' ')[0]];
    onCall({ ...call, isUnfinished: Boolean(trouble) });
    if (trouble) await trouble();
  }

  async function run({ say, give = say }, { taskId, runId, idempotencyKey }) {
    await act({ subject: taskId, say, runId, idempotencyKey });
    return give;
  }

  async function fire({ rewake, toolInput }) {
    if (!rewake) return undefined;
    const { payload, cause } = rewake;
    await act({ subject: toolInput.subject, say: `${payload.say} on ${cause}` });
    return { decision: 'allow', rewakes: payload.next && [payload.next] };
  }

  const hangInHook = ({ toolInput }) => act({ subject: toolInput.subject, say: 'hang in a hook' });

  const tools = {
    once: {
      description: 'Is never repeated',
      input: z.object({ say: z.string(), give: z.any().optional() }),
      run,
    },
    safe: { idempotent: true, run },
    single: { idempotent: true, concurrency: 1, run },
    rated: { rateLimit: { max: 1, per: soon }, run },
    rationed: { rateLimit: { max: 1, per: LONG }, run },
    deploy: { run },
    screened: { run },
    audited: { run },
  };
  const check = { id: 'check', event: 'preTool', matcher: 'host', timeout: '1h', run: fire };
  const hooks = [
    check,
    { ...check, id: 'recheck', idempotent: true },
    { id: 'ask', event: 'preTool', matcher: 'deploy', run: () => ({ decision: 'ask' }) },
    { id: 'screen', event: 'preTool', matcher: 'screened', timeout: '1h', run: hangInHook },
    { id: 'audit', event: 'postTool', matcher: 'audited', timeout: '1h', run: hangInHook },
  ];
  return {
    runtimes: [
      { id: 'agent:test', version: '1', tools, hooks },
      { id: 'agent:held', version: '1', pool: 'held', tools: { once: tools.once } },
      // This pool's worker stops after one tick, and the next has none, so that ticks are owed.
      { id: 'agent:dawn', version: '1', pool: 'dawn', tools: { once: tools.once }, hooks: [check] },
      {
        id: 'agent:night',
        version: '1',
        pool: 'night',
        tools: { once: tools.once },
        taskDefaults: { overlap: 'queue' },
      },
    ],
  };
}
