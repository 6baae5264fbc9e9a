import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { type IncomingHttpHeaders, type ServerResponse, createServer } from 'node:http';
import { type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Runtime, refireHook } from '@tickwright/runtime';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { cleanUpLater, eventually } from '../support/index.ts';
import { fileOf, startHooks, writeHooksFile } from './support.ts';

const call = {
  owner: 'user:alice',
  toolName: 'Bash',
  toolInput: { command: `echo '$(touch x)' "작업"`, id: 12 },
};

async function declare(handler: object, event = 'PreToolUse') {
  const { folder, hooksFile } = await writeHooksFile(fileOf(event, handler));
  const world = await startHooks({ hooksFile });
  return { ...world, folder, run: () => world.runner.run('preTool', call) };
}

async function serve(answer: (response: ServerResponse, body: any) => unknown) {
  const requests: { headers: IncomingHttpHeaders; body: any }[] = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse(await text(request));
    requests.push({ headers: request.headers, body });
    answer(response, body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUpLater(() => (server.close(), server.closeAllConnections()));
  return { requests, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` };
}

afterEach(() => void vi.unstubAllEnvs());

describe('a command', () => {
  test("gets the context on standard input, and none of Tickwright's secrets", async () => {
    const secrets = ['TICKWRIGHT_ADMIN_KEY', 'TICKWRIGHT_WEBHOOK_SECRET_FILE', 'REDIS_URL'];
    for (const name of secrets) vi.stubEnv(name, 'do-not-pass');
    vi.stubEnv('TEAM', 'core');
    const { run, folder } = await declare({
      type: 'command',
      command: 'cat > input; env > "$CLAUDE_PROJECT_DIR/env"',
    });
    expect((await run()).decision).toBe('allow');
    expect(JSON.parse(await readFile(join(folder, 'input'), 'utf8'))).toMatchObject({
      ...call,
      event: 'preTool',
      hook_event_name: 'PreToolUse',
      tool_name: 'Bash',
      tool_input: call.toolInput,
    });
    const env = await readFile(join(folder, 'env'), 'utf8');
    expect([env.includes('TEAM=core'), env.includes('do-not-pass')]).toEqual([true, false]);
  });

  test('is read by its exit code and its output', async () => {
    const cases: [handler: object, decision: string, feedback?: string][] = [
      [{ command: 'echo checking' }, 'allow'],
      [{ command: 'echo not today >&2; exit 2' }, 'deny', 'not today'],
      [{ command: 'echo oops >&2; exit 1' }, 'deny', 'exited with code 1: oops'],
      [{ command: 'echo', args: ['{"decision": "ask", "reason": "$HOME"}'] }, 'ask', '$HOME'],
      [{ command: '${CLAUDE_PROJECT_DIR}/missing', args: [] }, 'deny', 'ENOENT'],
      [{ command: `echo hello; echo '{"decision": "allow"}'` }, 'deny', 'not valid JSON'],
      [{ command: 'yes' }, 'deny', 'over the limit of 4 MiB'],
      [{ command: `(while echo . >&2; do sleep 0.05; done) & echo '{"decision": "ask"}'` }, 'ask'],
    ];
    const groups = cases.map(([handler], index) => ({
      matcher: `t${index}`,
      hooks: [{ type: 'command', ...handler }],
    }));
    const { hooksFile } = await writeHooksFile(JSON.stringify({ hooks: { preTool: groups } }));
    const { runner } = await startHooks({ hooksFile });
    const toolInput = { unread: 'x'.repeat(500_000) };
    expect(
      await Promise.all(cases.map((_, index) => runner.run('preTool', { toolName: `t${index}`, toolInput }))),
    ).toMatchObject(
      cases.map(([, decision, feedback]) => ({
        decision,
        ...(feedback && { feedback: expect.stringContaining(feedback) }),
      })),
    );
  });

  test('is ended at its timeout together with its children', async () => {
    const { run, folder } = await declare({
      type: 'command',
      command: 'sleep 60 & echo $! > child; wait',
      timeout: 2,
    });
    expect(await run()).toMatchObject({ decision: 'deny', failures: [{ error: 'timed out after 2s' }] });
    const child = (await readFile(join(folder, 'child'), 'utf8')).trim();
    // An orphan stays a zombie where nothing reaps it.
    await eventually(() =>
      /^(Z.*)?$/.test(spawnSync('ps', ['-o', 'stat=', '-p', child]).stdout.toString().trim()),
    );
  });
});

describe('an http handler', () => {
  test('posts the context, with the variables that it lists in its headers', async () => {
    vi.stubEnv('APPROVER_TOKEN', 'abc');
    const { url, requests } = await serve((response) => response.end('{"decision": "deny", "reason": "no"}'));
    const headers = { authorization: 'Bearer $APPROVER_TOKEN' };
    const { run } = await declare({ type: 'http', url, headers, allowedEnvVars: ['APPROVER_TOKEN'] });
    expect(await run()).toMatchObject({ decision: 'deny', feedback: 'no', failures: [] });
    expect(requests).toMatchObject([{ headers: { authorization: 'Bearer abc' }, body: call }]);
    const unlisted = await declare({ type: 'http', url, headers });
    expect((await unlisted.run()).feedback).toContain('must be in allowedEnvVars');
  });

  test('denies on any answer that is not a reply', async () => {
    const answers: [(response: ServerResponse) => unknown, string][] = [
      [(response) => response.writeHead(500).end('{"decision": "allow"}'), 'status 500'],
      [(response) => response.writeHead(307, { location: '/' }).end(), 'status 307'],
      [(response) => response.end('OK'), 'not valid JSON'],
      [(response) => response.end('x'.repeat(5e6)), 'over the limit'],
      [(response) => response.destroy(), 'gave no answer'],
    ];
    const { url, requests } = await serve((response) => answers[requests.length - 1]![0](response));
    const { run } = await declare({ type: 'http', url });
    for (const [, error] of answers)
      expect(await run()).toMatchObject({ decision: 'deny', feedback: expect.stringContaining(error) });
  });
});

describe('asyncRewake', () => {
  const onEvent = {
    trigger: { event: { type: 'answered', key: '${{ toolName }}-${{ reply.ticket }}' } },
    reason: 'asked',
  };

  test('defer denies and arms, goes on at a refire, and allow ends the chain', async () => {
    const { url, requests } = await serve((response, { rewake }) =>
      response.end(JSON.stringify({ decision: rewake?.payload.verdict ?? 'defer', ticket: 7 })),
    );
    const { run, engine } = await declare({ type: 'http', url, asyncRewake: onEvent });
    expect(await run()).toMatchObject({
      decision: 'deny',
      scheduled: [{ trigger: { event: { key: 'Bash-7' } } }],
    });
    for (const verdict of ['defer', 'allow'])
      await engine.events.send({ eventType: 'answered', eventKey: 'Bash-7', payload: { verdict } });
    await eventually(async () => requests.length === 3 && (await engine.rewakes.list()).items.length === 0);
    const { items } = await engine.rewakes.list({ status: 'all' });
    expect(items.map(({ outcome }) => outcome?.result?.decision)).toEqual(['allow', 'deny']);
  });

  test('each decision arms and ends as it should', async () => {
    let decision: string | undefined;
    const { url } = await serve((response) => response.end(JSON.stringify({ decision })));
    const asyncRewake = { trigger: { delay: '1h' }, reason: 'poll' };
    const { run, config, logger } = await declare({ type: 'http', url, asyncRewake });
    const [envelope] = (await run()).scheduled;
    const refire = (cause: 'delay' | 'cron') =>
      refireHook(new Runtime(config.runtimes[0]!), envelope!, { cause, dueAt: 0 }, { log: logger });
    const seen = [];
    for (decision of [undefined, 'defer', 'allow', 'deny']) {
      const [live, delay, cron] = [await run(), await refire('delay'), await refire('cron')];
      seen.push([
        live.decision,
        live.scheduled.length,
        delay.rewakes?.length,
        cron.rewakes?.length,
        cron.done,
      ]);
    }
    expect(seen).toEqual([
      ['allow', 1, 1, undefined, undefined],
      ['deny', 1, 1, undefined, undefined],
      ['allow', 0, undefined, undefined, true],
      ['deny', 0, undefined, undefined, true],
    ]);
  });

  test('a key that cannot be worked out is a refusal, not a denial', async () => {
    const { run } = await declare({ type: 'command', command: 'echo {}', asyncRewake: onEvent });
    expect(await run()).toMatchObject({
      decision: 'allow',
      refused: [{ error: expect.stringContaining('reply.ticket') }],
    });
  });
});
