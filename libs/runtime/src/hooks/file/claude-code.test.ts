import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { HookEvent } from '@tickwright/core';
import { pino } from 'pino';
import { afterAll, expect, test } from 'vitest';
import { Runtime } from '../../runtime.ts';
import { hookContextOf } from '../hook-context.ts';
import { mergePass, runHooks } from '../run-hooks.ts';
import { eventNamed } from './event-names.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'tickwright-hooks-')));
afterAll(() => rmSync(root, { recursive: true }));

function write(path: string, text: string) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text);
  return join(root, path);
}

function load(name: string, hooks: object[], { matcher = '', at = 'hooks.json' } = {}) {
  const hooksFile = write(at, JSON.stringify({ hooks: { [name]: [{ matcher, hooks }] } }));
  const runtime = new Runtime({ id: 'agent:test', hooksFile, mcpServers: { github: { command: 'unused' } } });
  const run = async (facts: object = {}, stopAtFailure = false) => {
    const all = { owner: 'user:alice', toolName: 'Bash', ...facts };
    const hookContext = hookContextOf(eventNamed(name) as HookEvent, 'agent:test', all);
    const options = { log: pino({ level: 'silent' }), now: Date.now, stopAtFailure };
    const pass = await runHooks(runtime.hooks, hookContext, options);
    return { ...mergePass(pass), failed: pass.failures.length };
  };
  return { runtime, run };
}

const sh = (command: string, more = {}) => ({ type: 'command', command, ...more });
const printing = (reply: object, code = 0, more = {}) =>
  sh(`echo '${JSON.stringify(reply)}'; echo stderr >&2; exit ${code}`, more);
const specific = (fields: object) => ({ hookSpecificOutput: fields });
const approval = specific({ decision: { behavior: 'allow' } });
const block = { decision: 'block', reason: 'go on' };

test.each<[string, object[], object]>([
  ['Stop', [printing(block, 1)], { flow: 'block', feedback: 'go on', failed: 0 }],
  ['Stop', [printing(block, 2)], { flow: 'block', feedback: 'go on' }],
  ['Stop', [printing({ continue: false }, 2)], { flow: 'continue' }],
  ['Stop', [printing(block), printing({ continue: false })], { flow: 'continue' }],
  ['Stop', [printing(specific({ additionalContext: 'test it' }))], { flow: 'block', feedback: 'test it' }],
  ['Stop', [sh('echo "x: No such file or directory" >&2; exit 2')], { flow: 'continue', failed: 1 }],
  ['Stop', [sh('exit 1', { onFailure: 'block' })], { flow: 'continue', failed: 1 }],
  ['Stop', [sh('exit 2', { if: 'Bash(git *)' })], { flow: 'continue' }],
  ['Stop', [sh(`grep -q '"stop_hook_active":false' && exit 2`)], { flow: 'block' }],
  [
    'Stop',
    [sh('echo found; exit 2', { asyncRewake: true, rewakeMessage: 'Review:', rewakeSummary: 'x' })],
    { flow: 'block', feedback: 'Review:\nfound' },
  ],
  [
    'PreToolUse',
    [printing(specific({ permissionDecision: 'allow' }), 2)],
    { decision: 'deny', feedback: 'stderr' },
  ],
  ['PreToolUse', [printing(specific({ permissionDecision: 'allow' }), 1)], { decision: 'deny', failed: 1 }],
  ['PreToolUse', [printing({ decison: 1 }, 2)], { decision: 'deny', feedback: 'stderr', failed: 0 }],
  ['PreToolUse', [sh('exit 1', { onFailure: 'continue' })], { decision: 'allow', failed: 1 }],
  ['PreToolUse', [sh('if [[ a == a* ]]; then exit 2; fi')], { decision: 'deny', failed: 0 }],
  ['PostToolUse', [printing(specific({ updatedToolOutput: 'cut' }), 1)], { updatedOutput: 'cut', failed: 0 }],
  ['PostToolUse', [printing({ error: 'crashed' }, 1)], { flow: 'continue', failed: 1 }],
  ['PostToolUse', [sh('exit 1', { onFailure: 'block' })], { flow: 'block', failed: 1 }],
  ['postTool', [sh('exit 1')], { flow: 'block', failed: 1 }],
  ['PermissionRequest', [sh('true')], { decision: undefined }],
  ['PermissionRequest', [], { decision: undefined }],
  ['PermissionRequest', [printing(specific({ permissionDecision: 'allow' }))], { decision: undefined }],
  ['PermissionRequest', [sh('true'), printing(approval)], { decision: 'allow' }],
  ['PermissionDenied', [printing(specific({ retry: true }))], { forHost: { retry: true } }],
  ['SessionStart', [printing({}, 2)], { decision: 'allow', flow: 'continue', feedback: 'stderr' }],
  ['PreCompact', [sh('echo keep the plan')], { flow: 'continue', feedback: 'keep the plan' }],
  ['PreCompact', [sh('exit 2')], { flow: 'block' }],
])('at %s, case %# is read as documented', async (event, hooks, expected) => {
  expect({ decision: undefined, ...(await load(event, hooks).run()) }).toMatchObject(expected);
});

test('a routine goes past a failed hook only if the hook says so', async () => {
  const failures = async (more: object) =>
    (await load('PostToolUse', [sh('exit 1', more)]).run({}, true)).failed;
  expect([await failures({}), await failures({ onFailure: 'continue' })]).toEqual([1, 0]);
});

test('a hook that runs only for doubt cannot approve', async () => {
  const { run } = load('PermissionRequest', [printing(approval, 0, { if: 'Bash(git status *)' })]);
  const results = ['git status', 'sudo git status', 'curl $URL'].map((command) =>
    run({ toolInput: { command } }),
  );
  expect((await Promise.all(results)).map(({ decision }) => decision)).toEqual([
    'allow',
    undefined,
    undefined,
  ]);
});

test.each([
  ['plugin/hooks/hooks.json', 'PreToolUse', { cwd: 'app/src' }, 'app/src app/src plugin'],
  ['plugin/hooks/hooks.json', 'PreToolUse', { cwd: 'app/src', projectDir: 'app' }, 'app/src app plugin'],
  ['plugin/hooks/hooks.json', 'PreToolUse', { cwd: 'gone', projectDir: 'app' }, 'app app plugin'],
  ['plugin/hooks/hooks.json', 'PreToolUse', {}, 'process process plugin'],
  ['listed/config/guards.json', 'PreToolUse', { cwd: 'app' }, 'app app listed'],
  ['app/.claude/settings.json', 'PreToolUse', { cwd: 'app/src' }, 'app/src app app'],
  ['app/.claude/settings.json', 'PreToolUse', {}, 'app app app'],
  ['own/hooks/hooks.json', 'preTool', { cwd: 'app' }, 'own/hooks own/hooks own'],
])('a command of %s at %s, for a host in %j, has the folders %s', async (at, event, host, expected) => {
  write('app/src/a.ts', '');
  write('listed/.claude-plugin/plugin.json', '{"name": "listed"}');
  const { run } = load(event, [sh('echo "$(pwd -P) $CLAUDE_PROJECT_DIR $CLAUDE_PLUGIN_ROOT" >&2; exit 2')], {
    at,
  });
  const facts = Object.fromEntries(Object.entries(host).map(([name, folder]) => [name, join(root, folder)]));
  const { feedback } = await run(facts);
  expect(feedback?.replaceAll(`${root}/`, '').replaceAll(process.cwd(), 'process')).toBe(expected);
});

test.each([
  ['mcp__github__.*', 'github.push', 'mcp__github__push'],
  ['github.push', 'github.push', 'github.push'],
  ['Bash', 'Monitor', 'Bash'],
  ['Bash|Monitor', 'Monitor', 'Monitor'],
])('a script behind the matcher %s hears %s as %s', async (matcher, toolName, heard) => {
  const { run } = load('PreToolUse', [sh('cat >&2; exit 2')], { matcher });
  const { feedback } = await run({ toolName, toolInput: { command: 'ls' }, promptId: 'p' });
  expect(JSON.parse(feedback!)).toMatchObject({ toolName, tool_name: heard, prompt_id: 'p' });
});

test('an mcp_tool hook sends its own input, filled in, and is read like a command', async () => {
  const input = { path: '${tool_input.file_path}', fixed: [1] };
  const { run, runtime } = load('PreToolUse', [
    { type: 'mcp_tool', server: 'plugin:p:github', tool: 'scan', input },
  ]);
  runtime.sources.get('github')!.call = async (call) =>
    JSON.stringify({ ...block, reason: JSON.stringify(call.input) });
  expect(await run({ toolInput: { file_path: 'a.ts' } })).toMatchObject({
    decision: 'deny',
    feedback: '{"path":"a.ts","fixed":[1]}',
  });
});

test.each([
  [{ type: 'mcp_tool', server: 'missing', tool: 't' }, 'has no MCP server'],
  [sh('check ${user_config.level}'), 'CLAUDE_PLUGIN_OPTION_LEVEL'],
  [sh('check', { shell: 'powershell' }), 'shell'],
  [sh('check', { if: 'Bash(command:rm *)' }), 'hooks[0].if'],
])('the guard %j is refused', (handler, message) => {
  expect(() => load('PreToolUse', [handler])).toThrow(message);
});

test('derived ids are those of 0.1.0, by which stored rewakes find their hooks', () => {
  const asyncRewake = { trigger: { delay: '5m' }, reason: 'again' };
  const handler = sh('./check.sh', { if: 'Bash(git *)', timeout: 5, asyncRewake });
  const { runtime } = load('PreToolUse', [handler, { type: 'deny' }], { matcher: 'Bash' });
  expect(runtime.hooks.all.map(({ id }) => id)).toEqual([
    'preTool-command-dd17956d8109',
    'preTool-deny-9853b0f1c563',
  ]);
});

test('PostToolUse sees only outputs and PostToolUseFailure only errors, also with one handler for both', async () => {
  const script = `const m = JSON.parse(fs.readFileSync(0)); console.log(JSON.stringify({ feedback: m.hook_event_name + ' ' + m.error }))`;
  const groups = [{ hooks: [sh(process.execPath, { args: ['-e', script] })] }];
  const hooksFile = write(
    'both.json',
    JSON.stringify({ hooks: { PostToolUse: groups, PostToolUseFailure: groups } }),
  );
  const { hooks } = new Runtime({ id: 'agent:test', hooksFile });
  const feedbackFor = async (isError: boolean) => {
    const facts = { owner: 'user:alice', toolName: 'Bash', toolOutput: 'text', isError };
    const options = { log: pino({ level: 'silent' }), now: Date.now };
    return mergePass(await runHooks(hooks, hookContextOf('postTool', 'agent:test', facts), options)).feedback;
  };
  expect(await feedbackFor(false)).toBe('PostToolUse undefined');
  expect(await feedbackFor(true)).toBe('PostToolUseFailure text');
});
