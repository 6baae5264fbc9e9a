import { createClient } from '@tickwright/client';
import { type Hook, type HookContext, Runtime, createHookRunner } from '@tickwright/runtime';
import { expect, test, vi } from 'vitest';
import { RUNTIME, eventually, spawnApi } from '../support/index.ts';
import { startHooks } from './support.ts';

const call = {
  owner: 'user:alice',
  correlation: { chat: 7 },
  toolName: 'deploy',
  toolInput: { env: 'prod' },
};
const later = { trigger: { delay: '1h' }, reason: 'ask again' };
const preTool = (id: string, run: Hook['run'], more: Partial<Hook> = {}): Hook => ({
  id,
  event: 'preTool',
  run,
  ...more,
});

test('hooks run in order with earlier changes, and their results merge', async () => {
  const { runner, engine } = await startHooks({
    hooks: [
      preTool('stage', () => ({
        updatedInput: { env: 'staging' },
        feedback: 'staged',
        decision: 'deny',
        rewakes: [later],
      })),
      preTool('prod-only', () => ({ feedback: 'never' }), { matcher: 'deploy(prod)' }),
      preTool('tamper', ({ toolInput }) => void (toolInput!.env = 'tampered')),
      preTool('echo', ({ toolInput }) => ({
        decision: 'ask',
        feedback: `${toolInput!.env}`,
        rewakes: [later, later],
      })),
      { id: 'other', event: 'postTool', run: () => ({ flow: 'block' }) },
    ],
  });
  const result = await runner.run('preTool', call);
  expect(result).toMatchObject({
    decision: 'deny',
    flow: 'continue',
    feedback: 'staged\nstaging',
    updatedInput: { env: 'staging' },
    rewakes: [later, later, later],
    refused: [],
    failures: [],
  });
  const staged = { hookId: 'echo', toolInput: { env: 'staging' } };
  expect(result.scheduled).toMatchObject([
    { hookId: 'stage', hookEvent: 'preTool', ...call },
    staged,
    staged,
  ]);
  expect((await engine.rewakes.list()).items).toHaveLength(3);
});

test('a hook that fails denies where a tool is at stake, and is only reported elsewhere', async () => {
  let signal: AbortSignal | undefined;
  const ways: Record<string, Hook['run']> = {
    throws: () => Promise.reject(new Error('down')),
    hangs: (context) => new Promise(() => (signal = context.signal)),
    misspells: () => ({ decison: 'allow' }) as never,
  };
  const events = ['preTool', 'permissionRequest', 'postTool'] as const;
  const { runner } = await startHooks({
    hooks: events.flatMap((event) =>
      Object.entries(ways).map(([way, run]) => ({
        id: `${event} ${way}`,
        event,
        matcher: way,
        timeout: '20ms',
        run,
      })),
    ),
  });
  for (const event of events) {
    for (const toolName of Object.keys(ways)) {
      expect(await runner.run(event, { toolName })).toMatchObject({
        decision: event === 'postTool' ? 'allow' : 'deny',
        failures: [{ hookId: `${event} ${toolName}` }],
      });
    }
  }
  expect(signal?.reason).toMatchObject({ name: 'TimeoutError', message: 'timed out after 20ms' });
});

test('a rewake that is refused is logged and returned, and leaves the decision alone', async () => {
  const rewakes = [{ trigger: { delay: '5' }, reason: 'x' }, { ...later, hookId: 'another' }, later];
  const { runner, engine, logs } = await startHooks({
    hooks: [
      preTool('a', () => ({ rewakes })),
      { id: 'b', event: 'onStop', run: () => ({ rewakes: [later] }) },
    ],
  });
  const invalid = { code: 'invalid_request' };
  expect(await runner.run('preTool', call)).toMatchObject({
    decision: 'allow',
    refused: [invalid, invalid],
    scheduled: [later],
  });
  expect(await runner.run('onStop')).toMatchObject({
    decision: 'allow',
    refused: [{ hookId: 'b', ...invalid }],
  });
  expect(logs.filter(({ msg }) => msg === 'a rewake was not scheduled')).toHaveLength(3);
  await engine.close();
  expect(await runner.run('preTool', call)).toMatchObject({
    decision: 'allow',
    refused: [{}, {}, { code: 'unavailable' }],
  });
});

test('an event that the hook call itself caused wakes that hook alone', async () => {
  const calls: HookContext[] = [];
  const { runner, engine } = await startHooks({
    hooks: [
      preTool('bystander', (context) => void calls.push(context)),
      preTool('asks', async (context) => {
        calls.push(context);
        if (context.rewake) return;
        await engine.events.send({ eventType: 'approved', eventKey: 'k', payload: { by: 'user:kim' } });
        return { rewakes: [{ trigger: { event: { type: 'approved', key: 'k' } }, reason: 'waiting' }] };
      }),
    ],
  });
  await runner.run('preTool', call);
  await eventually(() => calls.length === 3);
  expect(calls[2]).toMatchObject({
    ...call,
    turnCount: 0,
    rewake: { attempt: 1, cause: 'event', payload: { by: 'user:kim' } },
  });
});

test('a host whose clock is ahead loses no event of its hook call', async () => {
  const asks = preTool('asks', async ({ rewake }) => {
    if (rewake) return;
    await engine.events.send({ eventType: 'approved', eventKey: 'k' });
    return { rewakes: [{ trigger: { event: { type: 'approved', key: 'k' } }, reason: 'waiting' }] };
  });
  const { runner, engine, worker, config, startWorker } = await startHooks({ hooks: [asks] });
  // It shares this process's clock, which only the host should see shifted.
  await worker.close();
  const realNow = Date.now;
  const skewed = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + 60_000);
  const { scheduled } = await runner.run('preTool', call).finally(() => skewed.mockRestore());

  await startWorker(config);
  const outcome = await eventually(async () => (await engine.rewakes.get(scheduled[0]!.id)).outcome ?? false);
  expect(outcome).toMatchObject({ cause: 'event' });
});

test('over HTTP, a service key arms rewakes, and only an admin grants standing approvals', async () => {
  const hooks = [preTool('a', () => ({ rewakes: [later] }))];
  const { config, logger, ...world } = await startHooks({ hooks, tools: { deploy: { run() {} } } });
  const { url, adminKey } = await spawnApi(world.process);
  const admin = createClient({ url, key: adminKey });
  const { key } = await admin.keys.create({ role: 'service', runtimes: [RUNTIME] });
  const client = createClient({ url, key });
  const runtime = `${RUNTIME}:ws-7`;
  const runner = createHookRunner({ config, runtime, client, logger });
  expect((await runner.run('preTool', call)).scheduled).toMatchObject([{ runtime, ...call }]);

  const approval = { tool: 'deploy', owner: '*' };
  await expect(client.standingApprovals.grant(RUNTIME, approval)).rejects.toMatchObject({
    code: 'forbidden',
  });
  await admin.standingApprovals.grant(RUNTIME, approval);
  expect(await admin.standingApprovals.revoke(RUNTIME, approval)).toEqual({ revoked: true });
});

test('matchers at other events test the trigger or the source', async () => {
  const { runner } = await startHooks({
    hooks: [
      { id: 'a', event: 'preCompact', matcher: 'auto', run: () => ({ flow: 'block' }) },
      {
        id: 'b',
        event: 'onSessionStart',
        matcher: 'startup',
        run: ({ mine }) => ({ feedback: String(mine) }),
      },
    ],
  });
  expect((await runner.run('preCompact', { trigger: 'auto' })).flow).toBe('block');
  expect((await runner.run('preCompact')).flow).toBe('continue');
  expect((await runner.run('onSessionStart', { mine: 'kept' })).feedback).toBe('kept');
});

test('wrong arguments are refused by name, and close may be called twice', async () => {
  const { runner, config, engine } = await startHooks({});
  await expect(runner.run('pretool' as never, call)).rejects.toThrow('did you mean "preTool"');
  await expect(runner.run('preTool', {})).rejects.toThrow('context.toolName: is required');
  expect(() => createHookRunner({ config, runtime: 'agent:tset', client: engine })).toThrow(
    `did you mean "${RUNTIME}"`,
  );
  const twins = { runtimes: [{ id: RUNTIME, hooks: [preTool('a', () => {}), preTool('a', () => {})] }] };
  expect(() => createHookRunner({ config: twins, runtime: RUNTIME, client: engine })).toThrow('hooks[1].id');
  await Promise.all([runner.close(), runner.close()]);
  await expect(runner.run('onStart')).rejects.toThrow('closed');
});

test('hooks count in the derived version', () => {
  const sets = [[], [preTool('a', () => {})], [preTool('a', () => {}, { matcher: 'x' })]];
  expect(new Set(sets.map((hooks) => new Runtime({ id: RUNTIME, hooks }).info.version)).size).toBe(3);
});

test("an MCP server's tool also answers to Claude Code's name for it", () => {
  const { hooks } = new Runtime({
    id: RUNTIME,
    mcpServers: { github: { command: 'never-started' } },
    hooks: [preTool('a', () => {}, { matcher: 'mcp__.*' })],
  });
  const applies = (toolName: string) =>
    hooks.applies(hooks.all[0]!, { event: 'preTool', owner: call.owner, runtimeId: RUNTIME, toolName });
  expect(['github.push', 'mail.send'].map(applies)).toEqual([true, false]);
});
