import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { OutcomeUnknownError, PermanentError, RetryAfterError, StepFailedError } from '@tickwright/runtime';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { runRoutine } from './run-routine.ts';

const never = () => new Promise(() => undefined);
const ask = { prompt: 'May I?' };
const paid = (eventKey) => ({ eventType: 'paid', eventKey });

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

/** `code` gets the context, and `step`, which notes each call and by default gives its name. */
async function start(code, { routine = [{ tool: 'agent' }], tools, runtime, credentials, ...options } = {}) {
  const calls = [];
  const configOf = (run) => ({
    credentials,
    runtimes: [
      {
        id: 'agent:test',
        routines: {
          nap: {
            steps: [{ sleep: '${{ input.time }}' }, { tool: 'echo', params: { woke: '${{ input.time }}' } }],
          },
        },
        ...runtime,
        tools: {
          echo: { run: (params) => params },
          agent: {
            durable: true,
            run: (input, ctx) =>
              run(
                ctx,
                (name, work = () => name, more) =>
                  ctx.step(name, (each) => (calls.push(name), work(each)), more),
                input,
              ),
          },
          ...tools,
        },
      },
    ],
  });
  const run = await runRoutine(routine, { config: configOf(code), waitForTools: false, ...options });
  const parts = () => run.steps[0].parts.map(({ name, status }) => `${name} ${status}`);
  const pending = async () => (await run.client.approvals.list({})).items.reverse();
  const answer = async (verdict, { id }) => (await run.client.approvals[verdict](id, {}), run.advance('0s'));
  return { run, calls, parts, pending, answer, deploy: (next) => run.deploy(configOf(next)) };
}

const outputOf = (run) => (
  expect([run.status, run.error]).toEqual(['SUCCESS', undefined]),
  run.steps[0].output
);

describe('a durable tool', () => {
  test('goes on after a 429 with no finished call repeated, and holds no worker meanwhile', async () => {
    const keys = [];
    const { run, calls, parts } = await start(async (ctx, step) => [
      await step('a'),
      await step('b', ({ attempt, idempotencyKey }) => {
        keys.push(idempotencyKey);
        if (attempt === 1) throw new RetryAfterError('429', '1m');
        return attempt;
      }),
      ctx.attempt,
    ]);
    expect([run.status, run.reason, parts()]).toEqual(['WAITING', 'retry', ['a done', 'b waiting']]);
    expect(outputOf(await run.advance('1m'))).toEqual(['a', 2, 1]);
    expect(calls).toEqual(['a', 'b', 'b']);
    expect(keys).toEqual(Array(2).fill(`routine:${run.taskId}:${run.id}:0:b`));
    expect(run.steps[0]).toMatchObject({
      attempts: 1,
      parts: [{ index: 0 }, { index: 1, attempts: 2, output: 2 }],
    });
  });

  test('makes each kind of call, and never reads their arguments as templates', async () => {
    const text = '${{ 1 + 1 }} $step.0.result';
    const { run } = await start(async (ctx) => [
      await ctx.tool('tool', 'echo', { text }),
      await ctx.sleep('sleep', '1h'),
      await ctx.waitFor('event', paid(7)),
      (await ctx.approval('ask', { prompt: text })).decision,
      await ctx.call('child', 'nap', { time: '1m', text }),
    ]);
    expect([run.reason, (await run.advance('1h')).reason]).toEqual(['sleep', 'event']);
    await run.send({ ...paid('7'), payload: { n: 1 } });
    expect(run.approval.prompt).toBe(text);
    expect((await run.approve()).reason).toBe('child');
    expect(outputOf(await run.advance('1m'))).toEqual([{ text }, null, { n: 1 }, 'approved', { woke: '1m' }]);
  });

  test('calls a tool through its schema and hooks, which see no step of code, and is told at once of a made-up one', async () => {
    const seen = [];
    const hook = ({ toolName }) => (seen.push(toolName), toolName === 'echo' ? { decision: 'deny' } : {});
    const { run } = await start(
      async (ctx, step) => [
        await step('code'),
        await ctx.tool('a', 'twice', { n: 2 }),
        ...(await Promise.all(
          ['twice', 'echo', 'made-up'].map((tool) =>
            ctx.tool(tool, tool, { n: 'x' }).catch(({ reason }) => reason),
          ),
        )),
      ],
      {
        tools: { twice: { input: z.object({ n: z.number() }), run: ({ n }) => 2 * n } },
        hooks: [{ id: 'policy', event: 'preTool', run: hook }],
      },
    );
    expect(outputOf(run)).toEqual(['code', 4, 'invalid_input', 'denied', 'unknown_tool']);
    expect(seen).toEqual(['agent', 'twice', 'echo']);
  });

  test("keeps to a tool's limit", async () => {
    const { run, parts } = await start(
      (ctx) => Promise.all(['a', 'b', 'c'].map((name) => ctx.tool(name, 'paced'))),
      {
        tools: { paced: { rateLimit: { max: 2, per: '1m' }, run: () => 1 } },
      },
    );
    expect([run.reason, parts()]).toEqual(['tool_limit', ['a done', 'b done']]);
    expect(outputOf(await run.advance('2m'))).toEqual([1, 1, 1]);
  });

  test('is retried by its own step when its code throws, and repeats no call', async () => {
    const { run, calls } = await start(async ({ attempt }, step) => {
      await step('a');
      if (attempt === 1) throw new OutcomeUnknownError('between calls');
      return attempt;
    });
    expect([outputOf(await run.advance('5s')), calls]).toEqual([2, ['a']]);
  });

  test("has its step's timeout for each call and each gap, and not for their sum", async () => {
    const routine = [{ tool: 'agent', timeout: '1m', maxRetries: 0 }];
    const gates = [gate(), gate(), gate()];
    const { run } = await start(
      async (_, step) => (await step('a', () => gates[0]), await gates[1], step('b', () => gates[2])),
      { routine },
    );
    for (const each of gates) {
      await run.advance('59s');
      each.open(1);
      await run.advance('0s');
    }
    expect(outputOf(run)).toBe(1);

    const inCall = await start((_, step) => step('a', never), { routine });
    expect(await inCall.run.advance('1m')).toMatchObject({ reason: 'timeout', outcomeUnknown: true });
    const inGap = await start((_, step) => step('a').then(never), { routine });
    expect(await inGap.run.advance('1m')).toMatchObject({
      error: 'timed out after 1m between two calls',
      outcomeUnknown: false,
    });
  });

  test('leaves nothing on the heap while it is parked', async () => {
    setFlagsFromString('--expose-gc');
    const collect = runInNewContext('gc');
    const held = [];
    const { run } = await start(async (ctx, step) => {
      const messages = [await step('a')];
      held.push(new WeakRef(messages), new WeakRef(ctx));
      ctx.progress(1);
      await Promise.all([ctx.sleep('nap', '1h'), ctx.approval('ask', ask), ctx.waitFor('paid', paid(1))]);
      return messages;
    });
    expect(run.status).toBe('WAITING');
    collect();
    expect(held.map((each) => each.deref())).toEqual([undefined, undefined]);
  });
});

describe('an interruption', () => {
  const NAMES = ['think 0', 'act 0', 'think 1', 'act 1'];

  test.each(NAMES.flatMap((name) => [[`in ${name}`], [`after ${name}`]]))(
    '%s repeats no finished call',
    async (point) => {
      let isAlive = false;
      const reach = (here) => (here === point && !isAlive ? never() : undefined);
      const { run, calls } = await start(async (_, step) => {
        const seen = [];
        for (const name of NAMES) {
          seen.push(
            await step(name, () => reach(`in ${name}`) ?? name, { idempotent: name.startsWith('think') }),
          );
          await reach(`after ${name}`);
        }
        return seen;
      });
      isAlive = true;
      await run.crash();
      const name = point.slice(3);
      if (point.startsWith('in act')) {
        expect(run).toMatchObject({ status: 'FAILURE', reason: 'worker_lost', outcomeUnknown: true });
        await run.settle({ step: 0, part: name, outcome: 'done', output: name });
      }
      expect(outputOf(run)).toEqual(NAMES);
      expect(calls).toEqual(
        NAMES.flatMap((each) => (each === name && point.startsWith('in think') ? [each, each] : each)),
      );
    },
  );

  test('by a deploy lets the call in progress end, and the next worker makes the rest', async () => {
    const slow = gate();
    const code = (worker) => async (_, step) => [
      await step('a', () => slow.then(() => worker)),
      await step('b', () => worker),
    ];
    const { run, deploy } = await start(code('old'));
    const deployed = deploy(code('new'));
    await new Promise(setImmediate);
    slow.open();
    await deployed;
    expect(outputOf(run)).toEqual(['old', 'new']);
  });

  test('by a cancel ends its call, its approval and its child', async () => {
    let signal;
    const { run, pending } = await start((ctx, step) =>
      Promise.all([
        ctx.approval('ask', ask),
        ctx.call('child', 'nap', { time: '1h' }),
        step('a', (each) => (({ signal } = each), never())),
      ]),
    );
    await run.cancel();
    const child = await run.client.runs.get(run.steps[0].parts[1].childId);
    expect([run.status, child.status, signal.aborted, await pending()]).toEqual([
      'CANCELLED',
      'CANCELLED',
      true,
      [],
    ]);
  });

  test('by runTimeout ends its waits, and a resume begins them again', async () => {
    const { run, calls, pending } = await start(
      async (ctx, step) => [await step('a'), (await ctx.approval('ask', ask)).decision],
      { runTimeout: '1m' },
    );
    expect([(await run.advance('1m')).reason, await pending()]).toEqual(['run_timeout', []]);
    await run.resume();
    expect([outputOf(await run.approve()), calls]).toEqual([['a', 'approved'], ['a']]);
  });
});

describe('an unknown outcome', () => {
  const lost = ({ attempt }) => {
    if (attempt === 1) throw new OutcomeUnknownError('the line went dead');
    return 'again';
  };
  const refund = async (_, step) => [
    await step('a'),
    await step('refund', lost).catch(() => 'caught'),
    await step('b'),
  ];

  test.each([
    [{ part: 1, outcome: 'done', output: 'seen' }, 'seen', 1],
    [{ part: 'refund', outcome: 'retry' }, 'again', 2],
    [{ part: 'refund', outcome: 'skip' }, null, 1],
  ])('cannot be caught, and the run goes on after %j', async (settlement, value, times) => {
    const { run, calls, parts } = await start(refund);
    expect([run.reason, run.error, parts()]).toEqual([
      'outcome_unknown',
      'call "refund": the line went dead',
      ['a done', 'refund unknown'],
    ]);
    expect(outputOf(await run.settle({ step: 0, ...settlement }))).toEqual(['a', value, 'b']);
    expect(calls).toEqual(['a', ...Array(times).fill('refund'), 'b']);
  });

  test('is named by a refused resume or settlement', async () => {
    const { run } = await start(refund);
    await expect(run.resume()).rejects.toThrow('step 0.1 ("refund") may have taken effect');
    await expect(run.settle({ step: 0, outcome: 'skip' })).rejects.toThrow('0.1 ("refund")');
    await expect(run.settle({ step: 0, part: 'refnud', outcome: 'skip' })).rejects.toThrow(
      'no call named "refnud"',
    );
    expect(outputOf(await run.resume({ unknownOutcome: 'retry' }))).toEqual(['a', 'again', 'b']);
  });

  test('is not passed over by onError', async () => {
    const { run } = await start(refund, { routine: [{ tool: 'agent', onError: 'continue' }] });
    expect(run.status).toBe('FAILURE');
  });

  test('takes back an approval beside it, which is asked for again once both are settled', async () => {
    const { run, pending } = await start((ctx, step) =>
      Promise.all([
        ctx.approval('ask', ask).then(({ decision }) => decision),
        step('a', lost),
        step('b', lost),
      ]),
    );
    expect([run.status, await pending()]).toEqual(['FAILURE', []]);
    expect((await run.settle({ step: 0, part: 'b', outcome: 'retry' })).error).toContain('call "a"');
    await run.settle({ step: 0, part: 'a', outcome: 'done', output: 1 });
    expect(outputOf(await run.approve())).toEqual(['approved', 1, 'again']);
  });

  test('stops the run only once a child beside it has ended', async () => {
    const { run } = await start((ctx, step) =>
      Promise.all([ctx.call('child', 'nap', { time: '1m' }), step('a', lost)]),
    );
    expect([run.reason, (await run.advance('1m')).reason]).toEqual(['child', 'outcome_unknown']);
    expect(outputOf(await run.settle({ step: 0, part: 'a', outcome: 'skip' }))).toEqual([
      { woke: '1m' },
      null,
    ]);
  });
});

describe('try and catch', () => {
  test('see nothing of a wait, and finally runs once', async () => {
    const seen = [];
    const { run } = await start(async (ctx) => {
      try {
        await ctx.sleep('nap', '1m');
        await ctx.approval('ask', ask);
      } catch {
        seen.push('catch');
      } finally {
        seen.push('finally');
      }
    });
    await run.advance('1m');
    expect(seen).toEqual([]);
    expect([outputOf(await run.approve()), seen]).toEqual([null, ['finally']]);
  });

  test('cannot undo a denial or a lapsed approval', async () => {
    const code = (ctx) => ctx.approval('ask', ask).catch(() => 'caught');
    expect(await (await start(code)).run.deny()).toMatchObject({
      status: 'CANCELLED',
      reason: 'approval_denied',
    });
    expect(await (await start(code)).run.advance('1d')).toMatchObject({
      status: 'CANCELLED',
      reason: 'approval_timeout',
    });
  });

  test('meet the same error at each entry, also after a resume that makes the uncaught call again', async () => {
    const errors = [];
    let isBroken = true;
    const fail = () => {
      if (isBroken) throw new PermanentError('no such order');
      return 'mended';
    };
    const { run, calls } = await start(async (ctx, step) => {
      await step('caught', fail).catch((error) => errors.push(error));
      const reason = await ctx.waitFor('paid', { ...paid(1), timeout: '1m' }).catch((error) => error.reason);
      return [reason, await step('uncaught', fail)];
    });
    expect(await run.advance('1m')).toMatchObject({
      status: 'FAILURE',
      error: 'call "uncaught": no such order',
    });
    isBroken = false;
    expect(outputOf(await run.resume())).toEqual(['wait_timeout', 'mended']);
    expect(calls).toEqual(['caught', 'uncaught', 'uncaught']);
    expect(errors).toEqual(Array(3).fill(new StepFailedError('caught', 'step_failed', 'no such order')));
  });
});

describe('calls side by side', () => {
  test('park only once the one in mid-call has ended, and a branch that waits holds up no other', async () => {
    const slow = gate();
    const { run, calls, parts } = await start((ctx, step) =>
      Promise.all([
        ctx.approval('ask', ask).then(() => step('asked')),
        step('slow', () => slow).then(() => step('next')),
      ]),
    );
    expect([run.status, run.approval.prompt]).toEqual(['RUNNING', 'May I?']);
    slow.open();
    expect([(await run.advance('0s')).reason, parts()]).toEqual([
      'approval',
      ['ask waiting', 'slow done', 'next done'],
    ]);
    expect([outputOf(await run.approve()), calls]).toEqual([
      ['asked', 'next'],
      ['slow', 'next', 'asked'],
    ]);
  });

  test('lose no answer, event or child that comes while another is in mid-call', async () => {
    const slow = gate();
    const { run, calls } = await start((ctx, step) =>
      Promise.all([
        ctx.approval('ask', ask).then(({ decision }) => decision),
        ctx.waitFor('paid', paid(1)),
        ctx.call('child', 'nap', { time: '1s' }),
        step('slow', () => slow),
      ]),
    );
    await run.approve();
    await run.send({ ...paid('1'), payload: { n: 1 } });
    expect((await run.advance('1s')).status).toBe('RUNNING');
    slow.open('slow');
    expect([outputOf(await run.advance('0s')), calls]).toEqual([
      ['approved', { n: 1 }, { woke: '1s' }, 'slow'],
      ['slow'],
    ]);
  });

  test('let an event end a loop that never waits', async () => {
    const turns = Array.from({ length: 5 }, gate);
    const { run, calls } = await start((ctx, step) => {
      const loop = async () => {
        for (const [turn, reply] of turns.entries()) await step(`turn ${turn}`, () => reply);
      };
      return Promise.race([loop(), ctx.waitFor('stop', paid(1))]);
    });
    await run.send({ ...paid('1'), payload: { stop: true } });
    for (const turn of turns) turn.open();
    expect([outputOf(await run.advance('0s')), calls]).toEqual([{ stop: true }, ['turn 0']]);
  });

  test('are cancelled by a denial, also in mid-call', async () => {
    const { run } = await start((ctx, step) => Promise.all([ctx.approval('ask', ask), step('slow', never)]));
    expect(await run.deny()).toMatchObject({ status: 'CANCELLED', reason: 'approval_denied' });
  });

  test('wait together, each until its own end', async () => {
    const { run, parts, pending, answer } = await start((ctx) =>
      Promise.all([
        ...['a', 'b'].map((prompt) =>
          ctx.approval(prompt, { prompt, onDeny: 'continue' }).then(({ decision }) => decision),
        ),
        ctx.waitFor('x', paid('x')),
        ctx.waitFor('y', paid('y')),
        ctx.waitFor('lapses', { ...paid('z'), timeout: '2m', onTimeout: 'continue' }),
        ctx.sleep('nap', '1m'),
        ctx.call('c', 'nap', { time: '3m' }),
        ctx.call('d', 'nap', { time: '2m' }),
      ]),
    );
    const [a, b] = await pending();
    await run.send({ ...paid('y'), payload: { y: 1 } });
    await answer('deny', b);
    await run.advance('3m');
    expect([parts().filter((part) => !part.endsWith('done')), await pending()]).toEqual([
      ['a waiting', 'x waiting'],
      [a],
    ]);
    await run.send({ ...paid('x'), payload: { x: 1 } });
    expect(outputOf(await answer('approve', a))).toEqual([
      'approved',
      'denied',
      { x: 1 },
      { y: 1 },
      null,
      null,
      { woke: '3m' },
      { woke: '2m' },
    ]);
  });

  test('for the same event get one each', async () => {
    const { run } = await start((ctx) => Promise.all(['a', 'b'].map((name) => ctx.waitFor(name, paid(1)))));
    for (const n of [1, 2]) await run.send({ ...paid('1'), payload: { n } });
    expect(outputOf(run)).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test('have a hundred waits open at most, and the rest follow', async () => {
    const { pending, answer, run } = await start((ctx) =>
      Promise.all(Array.from({ length: 101 }, (_, n) => ctx.approval(`${n}`, ask))),
    );
    expect(run.steps[0].parts).toHaveLength(100);
    await answer('approve', (await pending())[0]);
    expect(run.steps[0].parts.at(-1)).toMatchObject({ name: '100', status: 'waiting' });
  });

  test('end in the same order at each entry, so a race keeps its winner', async () => {
    const slow = gate();
    const seen = [];
    const { run } = await start(async (ctx, step) => {
      const ended = [];
      await Promise.all(
        [step('slow', () => slow), step('quick')].map((call) => call.then((value) => ended.push(value))),
      );
      ended.push(
        await Promise.race([ctx.waitFor('paid', paid(1)), ctx.sleep('nap', '1m').then(() => 'nap')]),
      );
      seen.push(ended);
      await ctx.approval('ask', ask);
    });
    slow.open('slow');
    await run.advance('1m');
    await run.send({ ...paid('1'), payload: {} });
    await run.approve();
    expect(seen).toEqual(Array(3).fill(['quick', 'slow', 'nap']));
  });

  test('that still wait when the tool returns are skipped', async () => {
    const { run, parts, pending } = await start(
      (ctx) =>
        Promise.race([
          ctx.approval('ask', ask),
          ctx.call('child', 'nap', { time: '1h' }),
          ctx.sleep('long', '1h'),
          ctx.sleep('nap', '1m'),
        ]),
      { routine: [{ tool: 'agent' }, { sleep: '1m' }] },
    );
    await run.advance('1m');
    const child = await run.client.runs.get(run.steps[0].parts[1].childId);
    expect([parts(), await pending(), child.status]).toEqual([
      ['ask skipped', 'child skipped', 'long skipped', 'nap done'],
      [],
      'CANCELLED',
    ]);
    expect(await run.advance('1m')).toMatchObject({ status: 'SUCCESS', outcomeUnknown: false });
  });

  test('that the tool never awaits are skipped, or ended if they have begun', async () => {
    const { run, parts } = await start(
      (ctx, step) => void [ctx.approval('ask', ask), step('a'), ctx.tool('b', 'made-up')],
    );
    expect([run.status, parts()]).toEqual(['SUCCESS', ['ask skipped', 'a done', 'b failed']]);
  });
});

describe("a wait inside a step's function", () => {
  const waits = {
    sleep: (ctx) => ctx.sleep('inner', '1h'),
    waitFor: (ctx) => ctx.waitFor('inner', paid('a')),
    approval: (ctx) => ctx.approval('inner', ask),
    call: (ctx) => ctx.call('inner', 'nap', { time: '1h' }),
    tool: (ctx) => ctx.tool('inner', 'asker'),
  };
  const tools = { asker: { durable: true, run: (_, ctx) => ctx.approval('ask', ask) } };
  const deep = async (depth, wait) => (depth === 0 ? (await null, wait()) : await deep(depth - 1, wait));
  const ways = {
    'at once': (wait) => wait(),
    'after an await': async (wait) => (await null, wait()),
    'in a then': (wait) => Promise.resolve().then(wait),
    'under Promise.all': (wait) => Promise.all([deep(1, wait), 1]),
    'under Promise.race': (wait) => Promise.race([deep(1, wait), never()]),
    'fifty functions down': (wait) => deep(50, wait),
  };

  test.each([
    ...Object.keys(waits).map((kind) => [kind, 'after an await']),
    ...Object.keys(ways).map((way) => ['approval', way]),
  ])('fails the step, with no retry: %s %s', async (kind, way) => {
    const code = (ctx, step) => step('outer', () => ways[way](() => waits[kind](ctx)));
    const { run, calls, parts, pending } = await start(code, { tools });
    expect([run.status, calls, parts(), await pending()]).toEqual([
      'FAILURE',
      ['outer'],
      ['outer failed'],
      [],
    ]);
    expect(run.error).toContain(
      `call "outer": ctx.${kind}("inner") was called inside the function of a ctx.step`,
    );
  });

  test.each(Object.keys(waits))(
    'is not confused with a %s that a step sets going beside it',
    async (kind) => {
      const [begun, slow] = [gate(), gate()];
      const { run, parts } = await start(
        (ctx, step) =>
          Promise.all([
            step('slow', async () => (begun.open(), await slow)),
            begun.then(() => Promise.all([waits[kind](ctx), slow.open()])),
          ]),
        { tools },
      );
      expect([run.status, parts()[0]]).toEqual(['WAITING', 'slow done']);
    },
  );

  test("leaves the process's stack traces as they were", async () => {
    const settings = () => [
      Error.stackTraceLimit,
      Object.getOwnPropertyDescriptor(Error, 'prepareStackTrace'),
    ];
    const before = settings();
    const { run } = await start((ctx, step) => step('outer', () => waits.sleep(ctx)));
    expect([run.status, settings()]).toEqual(['FAILURE', before]);
  });
});

describe('names and values', () => {
  test.each([
    ['a', 'the name "a" is used twice'],
    ['', "a call's name: must not be empty"],
    [undefined, "a call's name"],
  ])('the name %j stops the tool, however it catches', async (name, error) => {
    const { run, calls } = await start(async (_, step) => {
      await step('a');
      for (;;) await step(name).catch(() => undefined);
    });
    expect([run.status, run.reason, calls]).toEqual(['FAILURE', 'invalid_name', ['a']]);
    expect(run.error).toContain(error);
  });

  test('any text is a name, and gives a short key that fits a header', async () => {
    const names = [
      '0',
      'list',
      'progress',
      'a.queued.0',
      'a:b',
      '%2E',
      '__proto__',
      '환불 😀',
      'é'.repeat(200),
    ];
    const { run } = await start(async (ctx, step) => {
      const keys = await Promise.all(names.map((name) => step(name, ({ idempotencyKey }) => idempotencyKey)));
      await ctx.sleep('nap', '1s');
      return keys;
    });
    const keys = outputOf(await run.advance('1s'));
    expect(run.steps[0].parts.map(({ name }) => name)).toEqual([...names, 'nap']);
    expect(new Set(keys.filter((key) => /^[!-~]{1,200}$/.test(key))).size).toBe(names.length);
  });

  test('a value is the same JSON the first time as later', async () => {
    const seen = [];
    const { run } = await start(async (ctx, step) => {
      const value = await step('a', () => ({ at: new Date(0), gone: undefined, list: [] }));
      seen.push([structuredClone(value), await step('b', () => undefined)]);
      value.list.push('changed');
      await ctx.sleep('nap', '1s');
    });
    await run.advance('1s');
    expect(seen).toStrictEqual(Array(2).fill([{ at: '1970-01-01T00:00:00.000Z', list: [] }, null]));
  });

  test('a value that is not JSON stops the run, since its call has had its effect', async () => {
    const { run, calls } = await start((_, step) =>
      step('a', () => ({ ids: new Set([1]) })).catch(() => 'caught'),
    );
    expect([run.reason, run.outcomeUnknown]).toEqual(['bad_output', true]);
    expect(run.error).toMatch(/^call "a": .*output\.ids.*an instance of Set/);
    expect([outputOf(await run.settle({ step: 0, part: 'a', outcome: 'done', output: [1] })), calls]).toEqual(
      [[1], ['a']],
    );
  });

  test.each([
    [(ctx) => ctx.step('a', 'text'), 'must be a function'],
    [(ctx) => ctx.step('a', () => 1, { retries: 1 }), 'options.retries'],
    [(ctx) => ctx.tool('a', 'echo', { n: 1n }), 'params.n'],
    [(ctx) => ctx.sleep('a', 'soon'), '"soon"'],
    [(ctx) => ctx.waitFor('a', { eventType: 'paid' }), 'eventKey'],
    [(ctx) => ctx.approval('a'), 'must be an object'],
  ])('bad arguments fail the call: %s', async (code, error) => {
    const { run, parts } = await start(code);
    expect([run.status, parts()]).toEqual(['FAILURE', ['a failed']]);
    expect(run.error).toContain(error);
  });

  test.each([
    [{ maxDurableCalls: 3 }, 'too_many_calls', 3],
    [{ maxRunBytes: 1000 }, 'run_too_large', 8],
  ])('%j ends an endless loop', async (settings, reason, count) => {
    const fail = () => Promise.reject(new PermanentError('x'.repeat(30)));
    const { run, calls } = await start(
      async (_, step) => {
        for (let turn = 0; ; turn++) await step(`${turn}`, fail).catch(() => undefined);
      },
      { settings },
    );
    expect([run.reason, calls.length]).toEqual([reason, count]);
  });

  test("values count towards their owner's stored bytes", async () => {
    const { run, calls } = await start(
      async (_, step) => {
        for (let turn = 0; turn < 100; turn++) await step(`${turn}`, () => 'x'.repeat(10_000));
      },
      { settings: { storageQuota: 100_000 } },
    );
    expect(run.reason).toBe('quota_exceeded');
    expect(calls.length).toBeLessThan(16);
  });

  test('a credential reaches no record, prompt or progress', async () => {
    const { run } = await start(
      async (ctx, step) => {
        const [secret] = await Promise.all([ctx.credential('crm'), ctx.sleep('nap', '1s')]);
        ctx.progress({ secret });
        await step(secret);
        await ctx.approval('ask', { prompt: secret });
      },
      { credentials: () => 'hunter2-hunter2' },
    );
    await run.advance('1s');
    expect(run.steps[0].parts).toHaveLength(3);
    expect(JSON.stringify([run.steps, run.approval])).not.toContain('hunter2');
  });

  test("a credential in a call's arguments reaches the tool, and no error, child or rewake", async () => {
    const got = [];
    const hooks = [
      {
        id: 'deny',
        event: 'preTool',
        matcher: 'echo',
        run: ({ toolInput }) => ({ decision: 'deny', feedback: toolInput.secret }),
      },
      {
        id: 'audit',
        event: 'postTool',
        run: ({ toolInput }) => ({
          rewakes: [{ trigger: { delay: '1d' }, reason: 'audit', payload: toolInput }],
        }),
      },
      {
        id: 'review',
        event: 'preTool',
        matcher: 'send',
        run: ({ toolInput: { secret } }) => ({
          rewakes: [{ trigger: { delay: '1d' }, reason: secret, payload: { secret } }],
        }),
      },
    ];
    const send = { input: z.object({ secret: z.string() }), run: ({ secret }) => void got.push(secret) };
    const { run } = await start(
      async (ctx) => {
        const secret = await ctx.credential('crm');
        await Promise.allSettled([
          ctx.tool('sent', 'send', { secret }),
          ctx.tool('denied', 'echo', { secret }),
          ctx.tool('field', 'send', { [secret]: 1 }),
          ctx.tool('tool', secret),
          ctx.sleep('sleep', secret),
          ctx.call('child', secret),
        ]);
      },
      { credentials: () => 'hunter2-hunter2', tools: { send }, runtime: { hooks } },
    );
    const rewakes = (await run.client.rewakes.list({})).items;
    const envelopes = await Promise.all(rewakes.map(({ id }) => run.client.rewakes.get(id)));
    const runs = (await run.client.runs.list({})).items;
    expect([got, envelopes.length, runs.length]).toEqual([['hunter2-hunter2'], 2, 2]);
    expect(run.steps[0].parts.filter(({ error }) => error?.includes('[redacted]'))).toHaveLength(4);
    expect(JSON.stringify([run.steps, envelopes, runs])).not.toContain('hunter2');
  });

  test('a tool that makes a call, and is not marked as durable, is told so', async () => {
    const { run } = await start(undefined, {
      routine: [{ tool: 'plain', maxRetries: 0 }],
      tools: { plain: { run: (_, ctx) => ctx.step('a', () => 1) } },
    });
    expect(run.error).toBe('ctx.step is not a function; only a tool with "durable: true" has it');
  });

  test("a wait's bad argument is invalid input, as any other call's is", async () => {
    const { run } = await start(async (ctx) => {
      const calls = [ctx.sleep('a', 500), ctx.approval('b', { prompt: '' }), ctx.waitFor('c', {})];
      return (await Promise.allSettled(calls)).map(({ reason }) => reason.reason);
    });
    expect(outputOf(run)).toEqual(Array(3).fill('invalid_input'));
  });
});

describe('a deploy', () => {
  test("asks for an approval that has taken a finished step's name", async () => {
    const { run, deploy, pending } = await start(async (ctx, step) => [
      await step('check'),
      await ctx.sleep('rest', '1m'),
    ]);
    await deploy(async (ctx) => [await ctx.sleep('rest', '1m'), await ctx.approval('check', ask)]);
    await run.advance('1m');
    expect([run.status, run.reason, (await pending()).length]).toEqual(['WAITING', 'approval', 1]);
  });

  test('may add, drop and reorder calls', async () => {
    const { run, calls, deploy } = await start(async (ctx, step) => [
      await step('a'),
      await step('dropped'),
      await step('b'),
      await ctx.approval('ask', ask),
    ]);
    await deploy(async (ctx, step) => [
      await step('new'),
      await step('b', () => 'changed'),
      (await ctx.approval('ask', ask)).decision,
      await step('a'),
    ]);
    expect([outputOf(await run.approve()), calls]).toEqual([
      ['new', 'b', 'approved', 'a'],
      ['a', 'dropped', 'b', 'new'],
    ]);
  });

  test('does not hide a call that was left in doubt by dropping it', async () => {
    let isOld = true;
    const { run } = await start((_, step) => (isOld ? step('refund', never) : 'done'));
    isOld = false;
    expect(await run.crash()).toMatchObject({ reason: 'outcome_unknown', outcomeUnknown: true });
    expect(outputOf(await run.settle({ step: 0, part: 'refund', outcome: 'done' }))).toBe('done');
  });

  test('that makes the tool a plain one does not start it afresh', async () => {
    const { run } = await start((ctx) => ctx.sleep('nap', '1m'));
    await run.deploy({
      runtimes: [{ id: 'agent:test', tools: { agent: { idempotent: true, run: () => 'again' } } }],
    });
    expect((await run.advance('10m')).error).toContain('began as a durable tool');
  });
});

describe('within other steps', () => {
  test('each item of a loop has its own calls and waits', async () => {
    const routine = [
      { tool: 'agent', forEach: '["a", "b"]', params: { prompt: '${{ item }}' }, concurrency: 2 },
    ];
    const { run, calls, pending, answer } = await start(
      async (ctx, step, { prompt }) => (await step('one'), await ctx.approval('ask', { prompt }), prompt),
      { routine },
    );
    for (const approval of (await pending()).reverse()) await answer('approve', approval);
    expect([outputOf(run).map(({ output }) => output), calls]).toEqual([
      ['a', 'b'],
      ['one', 'one'],
    ]);
    expect(run.steps[0].parts[1].parts.map(({ name }) => name)).toEqual(['one', 'ask']);
  });

  test('one durable tool calls another, whose unknown outcome stops both', async () => {
    const lose = () => Promise.reject(new OutcomeUnknownError('lost'));
    const inner = {
      durable: true,
      run: async (_, ctx) => (await ctx.sleep('nap', '1m'), ctx.step('pay', lose)),
    };
    const { run } = await start((ctx) => ctx.tool('helper', 'inner').catch(() => 'caught'), {
      tools: { inner },
    });
    expect((await run.advance('1m')).error).toBe('call "helper": call "pay": lost');
    expect(outputOf(await run.settle({ step: 0, part: ['helper', 'pay'], outcome: 'done', output: 5 }))).toBe(
      5,
    );
  });

  test('one that calls itself for ever is stopped', async () => {
    const { run } = await start((ctx) => ctx.tool('again', 'agent'), { settings: { maxDepth: 4 } });
    expect(run.error).toContain('nest deeper than the limit of 4 levels');
  });
});
