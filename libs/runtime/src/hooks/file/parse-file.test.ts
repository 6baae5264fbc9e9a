import { expect, test } from 'vitest';
import { Runtime } from '../../runtime.ts';
import { parseHooksFile } from './parse-file.ts';

const runtime = new Runtime({
  id: 'agent:test',
  hooks: [{ id: 'coded', event: 'onStart', run() {} }],
  mcpServers: { policy: { command: 'unused' }, retired: { command: 'unused', disabled: true } },
});
const parse = (file: unknown) =>
  parseHooksFile(typeof file === 'string' ? file : JSON.stringify(file), { runtime, directory: '.' });
const fileWith = (...hooks: object[]) => ({ hooks: { preTool: [{ matcher: 'deploy*', hooks }] } });
const idsOf = (file: unknown) => parse(file).hooks.map(({ id }) => id);
const rewaking = (asyncRewake: unknown) => fileWith({ type: 'deny', asyncRewake });

test('settings written for Claude Code load, with a warning for each part that has no effect', () => {
  const command = { type: 'command', command: 'true' };
  const { hooks, warnings } = parse({
    permissions: { allow: [] },
    hooks: {
      PreToolUse: [
        { matcher: 'Edit|Write', hooks: [{ ...command, timeout: 5, if: 'Edit(*.ts)', statusMessage: 'x' }] },
      ],
      POSTTOOLUSE: [{ matcher: '', hooks: [{ ...command, asyncRewake: true }] }],
      Stop: [{ hooks: [command, { type: 'prompt', prompt: 'Done?' }] }],
      SessionStart: [{ matcher: 'startup', hooks: [{ ...command, timeout: '2m' }] }],
      UserPromptSubmit: [{ hooks: [command] }],
    },
  });
  expect(hooks.map(({ event, timeout }) => [event, timeout])).toEqual([
    ['preTool', 5000],
    ['postTool', 600_000],
    ['onStop', 600_000],
    ['onSessionStart', 120_000],
  ]);
  expect(['a.ts', 'a.js'].map((file_path) => hooks[0]!.matches('Edit', { file_path }))).toEqual([
    true,
    false,
  ]);
  expect(warnings.map((warning) => warning.split(': ')[0])).toEqual([
    'permissions',
    'hooks.POSTTOOLUSE[0].hooks[0].asyncRewake',
    'hooks.Stop[0].hooks[1].type',
    'hooks.UserPromptSubmit',
  ]);
});

test('the spec that the warning about a bare asyncRewake offers is a valid one', () => {
  const [warning] = parse(rewaking(true)).warnings;
  const offered = JSON.parse(warning!.slice(warning!.indexOf('{')));
  expect(parse(rewaking(offered))).toMatchObject({ hooks: [{ event: 'preTool' }], warnings: [] });
});

test('an id follows from content, not from position, key order or the spelling of the event', () => {
  const first = { type: 'http', url: 'http://127.0.0.1/', headers: { a: '1', b: '2' } };
  const second = { type: 'deny' };
  const [one, two] = idsOf(fileWith(first, second));
  const reordered = { headers: { b: '2', a: '1' }, url: first.url, type: 'http', description: 'new' };
  expect(idsOf({ hooks: { PreToolUse: [{ hooks: [second, reordered], matcher: 'deploy*' }] } })).toEqual([
    two,
    one,
  ]);
  expect(idsOf({ hooks: { preTool: [{ hooks: [second] }] } })).not.toEqual([two]);
  expect(idsOf(fileWith(second, second, { ...second, id: 'mine' }))).toEqual([two, 'mine']);
});

test.each([
  ['{"hooks": {},}', 'is not JSON'],
  ['{"hooks": {"preTool": [],\n"preTool": []}}', 'line 2 repeats the key "preTool"'],
  [{ PreToolUse: [] }, 'hooks: '],
  [{ hooks: { PreTooluses: [] } }, 'hooks.PreTooluses: is not a hook event; did you mean "PreToolUse"?'],
  [{ hooks: { preTool: [{ macher: 'x', hooks: [] }] } }, 'hooks.preTool[0].macher: unknown field'],
  [{ hooks: { preTool: [{ matcher: '(?=x)', hooks: [] }] } }, 'hooks.preTool[0].matcher: '],
  [fileWith({ type: 'prompt', prompt: 'Safe?' }), 'hooks[0].type: Tickwright cannot run a "prompt" hook'],
  [fileWith({ type: 'command' }), 'hooks[0].command: is required'],
  [fileWith({ type: 'http', url: 'file:///x' }), 'hooks[0].url: must be an http'],
  [
    fileWith({ type: 'mcp', server: 'polcy', tool: 't' }),
    'hooks[0].server: the runtime has no MCP server "polcy"; did you mean "policy"?',
  ],
  [
    fileWith({ type: 'mcp', server: 'retired', tool: 't' }),
    'hooks[0].server: the MCP server "retired" is disabled',
  ],
  [fileWith({ type: 'deny', timeout: 0 }), 'hooks[0].timeout: must be longer'],
  [fileWith({ type: 'deny', id: 'coded' }), 'hooks[0].id: "coded" is already'],
  [fileWith({ type: 'deny', id: 'a' }, { type: 'deny', id: 'a' }), 'hooks[1].id: "a" is already'],
  [rewaking({ trigger: { delay: 5 }, reason: 'x' }), 'asyncRewake.trigger.delay: the bare number'],
  [rewaking({ trigger: { cron: '* * * *' }, reason: 'x' }), 'asyncRewake.trigger.cron: '],
  [
    rewaking({ trigger: { event: { type: 't', key: '${{ toolInpt.a }}' } }, reason: 'x' }),
    'did you mean "toolInput"',
  ],
  [
    {
      hooks: {
        Stop: [{ hooks: [{ type: 'deny', asyncRewake: { trigger: { delay: '1s' }, reason: 'x' } }] }],
      },
    },
    'hooks.Stop[0].hooks[0].asyncRewake: hooks of onStop cannot be called again',
  ],
])('bad file %# is refused with its path', (file, message) => {
  expect(() => parse(file)).toThrow(message);
});
