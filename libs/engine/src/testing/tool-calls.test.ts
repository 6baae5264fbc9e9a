import { pino } from 'pino';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { runRoutine } from './run-routine.ts';

const call = (tool, step = {}, options = {}) =>
  runRoutine([{ tool: 't', maxRetries: 0, ...step }], { tools: { t: tool }, ...options });
const echo = (input) => input;

function recordedLog() {
  const lines = [];
  return { lines, logger: pino({}, { write: (line) => void lines.push(JSON.parse(line)) }) };
}

describe('an output', () => {
  class Money {
    currency = 'EUR';
    #cents = 5;
    get cents() {
      return this.#cents;
    }
  }
  class Row {
    id = 1;
  }
  const lost = [
    new Map(),
    new Set(),
    NaN,
    1n,
    new Date(NaN),
    /a/,
    new Error('a'),
    new Money(),
    new Uint8Array(1),
  ];

  test.each([...lost, Promise.resolve(), echo])(
    'that JSON would change fails at its path (%#)',
    async (value) => {
      const config = { runtimes: [{ id: 'agent:a' }], credentials: () => 'secret' };
      const plain = await call({ run: () => ({ rows: [value] }) });
      const redacted = await call(
        { run: async (_, ctx) => ({ [await ctx.credential('a')]: value }) },
        {},
        { config },
      );
      const hooks = [{ id: 'h', event: 'postTool', run: () => ({ updatedOutput: [value] }) }];
      const replaced = await call({ run: echo }, {}, { hooks });
      expect([plain, redacted, replaced].map(({ reason, error }) => [reason, error])).toEqual(
        ['output.rows[0]:', 'output.[redacted]:', 'output[0]:'].map((path) => [
          'bad_output',
          expect.stringContaining(path),
        ]),
      );
    },
  );

  test('may hold a date, a URL and an instance with plain fields', async () => {
    const { steps } = await call({ run: () => [new Date(0), new URL('https://example.com'), new Row()] });
    expect(steps[0].output).toEqual(['1970-01-01T00:00:00.000Z', 'https://example.com/', { id: 1 }]);
  });
});

describe('a param that the schema does not know', () => {
  const flags = z.object({ sandbox: z.boolean().default(false) });
  const tree = z.object({
    get children() {
      return z.array(tree).optional();
    },
  });
  // Filled in at run time, so that registration cannot see it, as after a deploy.
  const callWith = (schema, a, run = echo) =>
    call({ input: z.object({ a: schema }), run }, { params: { a: '${{ state.a }}' } }, { state: { a } });

  test.each([
    [flags, { dryRun: true }, 'a.dryRun'],
    [flags.refine(async () => true).transform(echo), { dryRun: true }, 'a.dryRun'],
    [z.array(flags.nullable()).default([]), [{ dryRun: true }], 'a[0].dryRun'],
    [z.record(z.string(), z.tuple([z.lazy(() => flags)])), { k: [{ dryRun: true }] }, 'a.k[0].dryRun'],
    [z.discriminatedUnion('k', [flags.extend({ k: z.literal(1) })]), { k: 1, dryRun: true }, 'a.dryRun'],
    [flags.and(z.object({ n: z.number() })), { n: 1, dryRun: true }, 'a.dryRun'],
    [tree, { children: [{ dryRun: true }] }, 'a.children[0].dryRun'],
  ])('fails the step before the call (%#)', async (schema, a, path) => {
    const run = vi.fn();
    const { reason, error } = await callWith(schema, a, run);
    expect([reason, error]).toEqual([
      'invalid_input',
      expect.stringContaining(`params.${path}: unknown field`),
    ]);
    expect(run).not.toHaveBeenCalled();
  });

  test.each([
    [z.union([z.object({}), flags]), { sandbox: true }, { sandbox: true }],
    [z.looseObject({}), { dryRun: true }, { dryRun: true }],
    [z.preprocess(({ dryRun }) => ({ sandbox: dryRun }), flags), { dryRun: true }, { sandbox: true }],
    [
      z.object({ o: flags }).and(z.object({ o: z.object({ n: z.number() }) })),
      { o: { n: 1 } },
      { o: { n: 1, sandbox: false } },
    ],
  ])('reaches a tool that has a place for it (%#)', async (schema, a, expected) => {
    expect((await callWith(schema, a)).steps[0].output).toEqual({ a: expected });
  });

  test("is refused by the real tool's schema when a mock stands in", async () => {
    const config = { runtimes: [{ id: 'agent:a', http: true, tools: { t: { input: flags, run: echo } } }] };
    const options = { config, tools: { t: { run: () => 1 }, 'http.request': { run: () => 1 } } };
    await expect(call(null, { params: { sandbx: true } }, options)).rejects.toThrow('"sandbox"');
    await expect(call(null, { tool: 'http.request', params: { urll: 'a' } }, options)).rejects.toThrow(
      '"url"',
    );
    expect((await call(null, {}, options)).steps[0].output).toBe(1);
  });
});

test("a JSON Schema's defaults are shown to hooks and are not sent", async () => {
  const inputSchema = {
    properties: { query: { type: 'string' }, folder: { type: 'string', default: null } },
  };
  const seen = [];
  const run = ({ toolInput }) => (seen.push(toolInput), { updatedInput: { ...toolInput, query: 'b' } });
  const step = { params: { query: 'a' } };
  expect((await call({ inputSchema, run: echo }, step)).steps[0].output).toEqual({ query: 'a' });
  const hooked = await call({ inputSchema, run: echo }, step, {
    hooks: [{ id: 'h', event: 'preTool', run }],
  });
  expect([seen, hooked.steps[0].output]).toEqual([[{ query: 'a', folder: null }], { query: 'b' }]);
});

test("a hook's input that JSON would change does not reach the tool", async () => {
  const hooks = [{ id: 'h', event: 'preTool', run: () => ({ updatedInput: { sum: NaN } }) }];
  const { reason, error } = await call({ run: echo }, {}, { hooks });
  expect([reason, error]).toEqual(['invalid_input', expect.stringContaining('updatedInput.sum: is NaN')]);
});

test('a function default is made anew for each call', async () => {
  let count = 0;
  const input = z.object({ a: z.object({ n: z.number() }).default(() => ({ n: count++ })) });
  const { steps } = await runRoutine([{ tool: 't' }, { tool: 't' }], { tools: { t: { input, run: echo } } });
  expect(steps[1].output.a.n).toBe(steps[0].output.a.n + 1);
});

function revokedProxy() {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
}

test.each([
  [() => Object.assign(new Error(), { message: { code: 7 } }), '{"code":7}'],
  [() => Object.assign(new Error(), { message: 1n }), 'cannot be read'],
  [() => Object.assign(new Error(''), { name: 5 }), '5'],
  [() => Object.create(null), 'not an Error'],
  [() => Symbol('a'), 'Symbol(a)'],
  [() => undefined, 'undefined'],
  [revokedProxy, 'cannot be read'],
])('any thrown value is an ordinary failure (%#)', async (make, error) => {
  const run = async () => {
    throw make();
  };
  expect(await call({ run })).toMatchObject({ reason: 'step_failed', error: expect.stringContaining(error) });
});

test('a copy of a context has all of it, and its JSON only the facts', async () => {
  const seen = [];
  const run = (context) => void seen.push([context, { ...context }]);
  await call({ run: (_, context) => run(context) }, {}, { hooks: [{ id: 'h', event: 'preTool', run }] });
  expect(seen).toHaveLength(2);
  for (const [context, copy] of seen) {
    expect(copy.signal).toBe(context.signal);
    expect(copy.log.info).toBeTypeOf('function');
    expect(JSON.parse(JSON.stringify(context))).not.toHaveProperty('log');
  }
  expect(Object.keys(seen[1][1])).toEqual(expect.arrayContaining(['steps', 'credential', 'tickwright']));
});

test.each(['tool', 'hook'])("what a %s's abort listeners throw is logged", async (kind) => {
  const { lines, logger } = recordedLog();
  const throwing = (message) => () => {
    throw new Error(message);
  };
  const run = ({ signal }) => {
    const removed = throwing('removed');
    signal.addEventListener('abort', removed);
    signal.removeEventListener('abort', removed);
    signal.addEventListener('abort', throwing('function'));
    signal.addEventListener('abort', { handleEvent: throwing('object') });
    signal.addEventListener('abort', () => Promise.reject(new Error('async')));
    signal.onabort = throwing('onabort');
    const derived = AbortSignal.any([AbortSignal.any([new AbortController().signal, signal])]);
    derived.addEventListener('abort', throwing('derived'));
    derived.addEventListener('abort', () => Promise.reject(new Error('derived async')));
    const [other, chained] = [new AbortController(), new AbortController()];
    AbortSignal.any([other.signal, signal]).addEventListener('abort', throwing('other source'));
    other.abort();
    signal.addEventListener('abort', () => chained.abort());
    chained.signal.addEventListener('abort', throwing('chained'));
    return new Promise(() => undefined);
  };
  const hooks = kind === 'hook' ? [{ id: 'h', event: 'preTool', run }] : [];
  const running = await call(
    { run: (_, context) => run(context) },
    {},
    { hooks, logger, waitForTools: false },
  );
  await running.cancel();
  const logged = lines.filter(({ msg }) => msg === 'an abort listener threw').map(({ error }) => error);
  expect(logged.sort()).toEqual([
    'async',
    'chained',
    'derived',
    'derived async',
    'function',
    'object',
    'onabort',
    'other source',
  ]);
});

test.each([
  ['https://a.example/posts/${{ state.id }}/x', '../b?c#d', 'https://a.example/posts/..%2Fb%3Fc%23d/x'],
  ['https://a.example?q=${{ state.id }}', 'a&b=c+d', 'https://a.example?q=a%26b%3Dc%2Bd'],
  ['${{ state.id }}/posts', 'https://a.example/v1', 'https://a.example/v1/posts'],
  ['https://a.example${{ state.id }}', '/next?page=2', 'https://a.example/next?page=2'],
  ['${{ "https://a.example/" + state.id }}', 'a/b', 'https://a.example/a/b'],
  ['https://a.example/posts/${{ state.id }}', '..', undefined],
])('the url %s with %s is %s', async (url, id, filled) => {
  const options = { tools: { 'http.request': { run: (input) => input.url } }, state: { id } };
  const { steps, reason } = await call(null, { tool: 'http.request', params: { url } }, options);
  expect([steps[0].output, reason]).toEqual([filled, filled ? undefined : 'invalid_input']);
});

test('JSON that an expression reads keeps its long integers', async () => {
  const params = { id: '${{ bytes(state.text).json().id }}' };
  const { steps } = await call({ run: echo }, { params }, { state: { text: '{"id":1234567890123456789}' } });
  expect(steps[0].output).toEqual({ id: '1234567890123456789' });
});

describe('a credential that a run has used', () => {
  const TOKEN = 'tok-493817';
  const login = { run: async (_, { credential }) => (await credential('api')).length };
  const start = (routine, tools, credentials = () => TOKEN, options = {}) =>
    runRoutine(routine, {
      config: { runtimes: [{ id: 'agent:test', tools: { login, ...tools } }], credentials },
      ...options,
    });

  test('is still redacted after each wait, from outputs, errors and logs', async () => {
    const { lines, logger } = recordedLog();
    const echo = { run: (_, { log }) => (log.info(TOKEN), `<${TOKEN}>`) };
    const fail = { run: () => Promise.reject(new Error(`bad ${TOKEN}`)) };
    const routine = [
      { tool: 'login' },
      { sleep: '1m' },
      { tool: 'echo' },
      { sleep: '1m' },
      { tool: 'fail', maxRetries: 0 },
    ];
    const run = await (await start(routine, { echo, fail }, undefined, { logger })).advance('2m');
    expect([run.steps[2].output, run.steps[4].error]).toEqual(['<[redacted]>', 'bad [redacted]']);
    expect(lines.map(({ msg }) => msg)).toEqual(['[redacted]', 'run ended']);
  });

  test('is still redacted in a retry, and after a resume', async () => {
    let calls = 0;
    const flaky = {
      async run(_, { credential }) {
        if (++calls === 1) await credential('api');
        if (calls < 3) throw new Error(TOKEN);
        return TOKEN;
      },
    };
    const run = await (await start([{ tool: 'flaky', maxRetries: 1 }], { flaky })).advance('5s');
    expect(run.steps).toMatchObject([{ attempts: 2, error: '[redacted]' }]);
    expect((await run.resume()).steps[0].output).toBe('[redacted]');
  });

  test('keeps the next tool from being called until it can be looked up again', async () => {
    const credentials = vi.fn(() => TOKEN);
    const echo = { run: vi.fn(() => TOKEN) };
    const run = await start([{ tool: 'login' }, { sleep: '1m' }, { tool: 'echo' }], { echo }, credentials);
    credentials.mockRejectedValueOnce(new Error('the vault is down'));
    await run.advance('1m');
    expect(run.steps[2]).toMatchObject({
      status: 'waiting',
      error: expect.stringContaining('the vault is down'),
    });
    expect(echo.run).not.toHaveBeenCalled();
    expect((await run.advance('5s')).steps[2].output).toBe('[redacted]');
  });
});

describe("a tool's error", () => {
  const failing = { run: () => Promise.reject(new Error('no card 4111')) };
  const withHook = (run, step) => call(failing, step, { hooks: [{ id: 'h', event: 'postTool', run }] });

  test('passes through postTool at each attempt, and arms no rewake', async () => {
    const hook = vi.fn(({ toolOutput }) => ({
      updatedOutput: toolOutput.replace(/\d/g, '*'),
      rewakes: [{ trigger: { delay: '1m' }, reason: 'follow up' }],
    }));
    const run = await withHook(hook, { maxRetries: 1 });
    expect(run.steps).toMatchObject([{ status: 'waiting', error: 'no card ****' }]);
    await run.advance('5s');
    expect([run.reason, run.error, run.rewakes]).toEqual([
      'step_failed',
      expect.stringContaining('no card ****'),
      [],
    ]);
    expect(hook.mock.calls.map(([{ isError }]) => isError)).toEqual([true, true]);
  });

  test.each([
    ['throws', ({ toolOutput }) => JSON.parse(toolOutput)],
    ['denies', () => ({ decision: 'deny' })],
    ['gives no text', ({ toolOutput }) => ({ updatedOutput: { toolOutput } })],
  ])('is withheld when the hook %s', async (_how, hook) => {
    const { reason, steps } = await withHook(hook);
    expect([reason, steps[0].status]).toEqual(['step_failed', 'failed']);
    expect(steps[0].error).toContain('its error is withheld');
    expect(steps[0].error).not.toContain('4111');
  });
});
