import { readFileSync } from 'node:fs';
import { runRoutine } from '@tickwright/engine';
import { expect, test } from 'vitest';
import { createWorld, eventually, serveLocally, spawnWorker } from '../support/index.ts';
import { blocksOf, pathOf } from '../support/manual.ts';

const sourceOf = (file) => readFileSync(pathOf(`examples/support-agent/${file}`), 'utf8');
const load = (file) => import(pathOf(`examples/support-agent/${file}`));

const AGENTS = ['agent', 'plain_agent'];
const LOOP = ['think 0', 'get_order', 'think 1', 'refund', 'think 2', 'send_reply', 'think 3'];
const REFUNDED = 'We have refunded your order.';
const taskFor = (agent) => JSON.parse(sourceOf('task.json').replace('"agent"', JSON.stringify(agent)));

/** Both agents at work on a tick of the example's task. `intercept` says whether it has taken charge of a call. */
async function openDesk(intercept, lease = '10s') {
  const world = createWorld({ lease });
  const { engine } = world;
  const calls = [];
  const callsOf = (agent) => calls.filter((each) => each.agent === agent).map(({ call }) => call);
  const OUTSIDE = await serveLocally((_request, response, body) => {
    const made = JSON.parse(body);
    const isFirst = !callsOf(made.agent).includes(made.call);
    calls.push({ ...made, response, at: Date.now() });
    if (!isFirst || !intercept(made.call, response)) response.end();
  });
  const config = new URL('support-agent.config.ts', import.meta.url);
  const spawn = () => spawnWorker({ ...world.process, config, env: { ...world.process.env, OUTSIDE } });

  const worker = await spawn();
  const tasks = await world.registerMany(
    AGENTS.map((agent) => ({
      ...taskFor(agent),
      key: agent,
      runtime: `agent:support:${agent}`,
      schedule: { cron: world.cron },
    })),
  );
  await world.fire(tasks);
  const runs = await Promise.all(
    tasks.map((task) => eventually(async () => (await world.history(task))[0] ?? false)),
  );
  const forEachRun = (act) => Promise.all(runs.map(({ id }) => act(id)));
  const approvals = () =>
    forEachRun((id) => eventually(async () => (await engine.runs.get(id)).approvalId ?? false));

  return {
    worker,
    spawn,
    calls,
    approvals,
    /** Resolves once both agents are in this call. */
    reached: (name) =>
      eventually(() => {
        const made = calls.filter(({ call }) => call === name);
        return made.length === AGENTS.length && made;
      }),
    approve: async () =>
      Promise.all((await approvals()).map((id) => engine.as('user:kim').approvals.approve(id))),
    /** Checks that both have stopped at this call and made no other, and says what became of it. */
    settle: (part, verdict) =>
      forEachRun(async (id) => {
        const run = await world.ended({ id });
        expect(run).toMatchObject({ status: 'PARTIAL', outcomeUnknown: true });
        expect(run.steps[2].parts.at(-1)).toMatchObject({ name: part, status: 'unknown' });
        await expect(engine.runs.resume(id)).rejects.toThrow('unknown');
        await engine.runs.settle(id, { step: 2, part, ...verdict });
      }),
    async expectFinished(expected) {
      for (const run of await forEachRun((id) => world.ended({ id })))
        expect(run).toMatchObject({ status: 'SUCCESS', trigger: 'schedule', output: REFUNDED });
      expect(AGENTS.map(callsOf)).toEqual([expected, expected]);
    },
  };
}

/** The loop's calls, with these made twice. */
const repeating = (...names) => LOOP.flatMap((call) => (names.includes(call) ? [call, call] : [call]));

test('after a 429 only the refused call is made again, and not before its Retry-After', async () => {
  const desk = await openDesk(
    (call, response) => call === 'think 2' && response.writeHead(429, { 'retry-after': '1' }).end(),
  );
  await desk.approve();
  await desk.expectFinished(repeating('think 2'));
  const [refused, repeated] = desk.calls.filter(({ agent, call }) => agent === 'agent' && call === 'think 2');
  expect(repeated.at - refused.at).toBeGreaterThanOrEqual(990);
});

test('a rolling deploy in the middle of the refund repeats nothing', async () => {
  const desk = await openDesk((call) => call === 'refund');
  await desk.approve();
  const refunds = await desk.reached('refund');
  const successor = await desk.spawn();
  const stopped = desk.worker.stop();
  await desk.worker.waitForLog(({ msg }) => msg?.startsWith('stopping'));
  for (const { response } of refunds) response.end();
  expect(await stopped).toBe(0);

  await desk.expectFinished(LOOP);
  const bySuccessor = desk.calls.filter(({ pid }) => pid === successor.pid).map(({ call }) => call);
  expect(new Set(bySuccessor)).toEqual(new Set(['think 2', 'send_reply', 'think 3']));
});

test('a refund whose connection breaks stops the agent until it is settled', async () => {
  const desk = await openDesk((call, response) => call === 'refund' && response.destroy());
  await desk.approve();
  await desk.settle('refund 1.0', { outcome: 'done', output: { refunded: 4200 } });
  await desk.expectFinished(LOOP);
});

test(
  'kill -9 in each call in turn, and during the approval, repeats no finished call',
  { timeout: 180_000 },
  async () => {
    const desk = await openDesk(() => true, '1s');
    let { worker } = desk;
    const crash = async () => {
      await worker.kill();
      worker = await desk.spawn();
    };
    for (const call of LOOP) {
      if (call === 'refund') {
        await desk.approvals();
        await crash();
        await desk.approve();
      }
      await desk.reached(call);
      await crash();
      // The refund went through, and the reply did not.
      if (call === 'refund') await desk.settle('refund 1.0', { outcome: 'done', output: { refunded: 4200 } });
      if (call === 'send_reply') await desk.settle('send_reply 2.0', { outcome: 'retry' });
    }
    // No first attempt ever got its answer, so each second one is of a call that had not finished.
    await desk.expectFinished(repeating(...LOOP.filter((call) => call !== 'refund')));
  },
);

/** The example on the test kit's clock, with models that answer at once. */
async function runExample(agent, { sdkModel, tools: replaced } = {}) {
  const [{ default: config }, mocks, { sdkAgent }, { plainAgent }] = await Promise.all(
    ['tickwright.config.ts', 'mock-models.ts', 'sdk-agent.ts', 'plain-agent.ts'].map(load),
  );
  const atOnce = async () => {};
  const tools = {
    ...replaced,
    agent: sdkAgent(sdkModel?.(mocks.mockSdkModel(atOnce)) ?? mocks.mockSdkModel(atOnce)),
    plain_agent: plainAgent(mocks.mockPlainModel(atOnce)),
  };
  return runRoutine(taskFor(agent).routine, { config, tools });
}

const callNames = (run) => run.steps[2].parts.map(({ name }) => name);

test.each(AGENTS)('%s goes on when the refund is approved days later', async (agent) => {
  const run = await (await runExample(agent)).advance('5d');
  expect(run.approval.prompt).toMatch(/^Refund {"orderId":"order-\d+","cents":4200}\?$/);
  expect(callNames(run)).not.toContain('refund 1.0');
  await run.approve('user:kim');
  expect(run.steps[2].output).toBe(REFUNDED);
});

test.each(AGENTS)('%s pays nothing if the refund is denied, or nobody answers', async (agent) => {
  for (const run of [
    await (await runExample(agent)).deny('user:kim'),
    await (await runExample(agent)).advance('8d'),
  ]) {
    expect(run.steps[2].output).toBe('We cannot refund this order.');
    expect(callNames(run)).not.toContain('refund 1.0');
  }
});

// The example imports the built package and this engine is the source, so they are two copies of it.
test.each(AGENTS)('%s tells its model of a refund that failed for good', async (agent) => {
  const refund = { run: () => Promise.reject(new Error('the card is closed')) };
  const run = await (await runExample(agent, { tools: { refund } })).approve('user:kim');
  await run.advance('1m');
  expect(run.steps[2].output).toBe('We cannot refund this order.');
});

test("the SDK's model is told of a call that it may not make, and the loop goes on", async () => {
  const run = await runExample('agent', {
    sdkModel(model) {
      const { doGenerate } = model;
      model.doGenerate = async (options) => {
        const result = await doGenerate(options);
        if (options.prompt.length === 2)
          Object.assign(result.content[1], { toolCallId: 'bad', toolName: 'take_ticket' });
        return result;
      };
      return model;
    },
  });
  expect(callNames(run)).toEqual(['think 0', 'think 1', 'get_order 1.0', 'think 2', 'allow 2.0']);
});

test("the guide's files are the example's", () => {
  const shown = blocksOf('docs/agents.md', 'ts').map((code) =>
    /^\/\/ examples\/support-agent\/(\S+)\n(.*)/s.exec(code).slice(1),
  );
  expect(shown.length).toBeGreaterThan(0);
  for (const [file, code] of shown) expect(code).toBe(sourceOf(file));
  expect(blocksOf('docs/agents.md', 'json')).toEqual([sourceOf('task.json')]);
});
