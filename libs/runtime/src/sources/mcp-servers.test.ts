import { expect, test } from 'vitest';
import { Runtimes } from '../runtime.ts';

const runtimeWith = (more) => new Runtimes({ runtimes: [{ id: 'agent:a', ...more }] }).all[0];

test.each([
  [{ mcpServers: { a: { comand: 'x' } } }, /mcpServers\.a\.comand.*"command"/],
  [{ mcpServers: { a: {} } }, /a\.command.*unless the server has a url/],
  [{ mcpServers: { 'a.b': { command: 'x' } } }, /letters, digits/],
  [{ mcpServers: { a: { command: 'x', env: { KEY: undefined } } } }, /a\.env\.KEY/],
  [{ mcpServers: { a: { command: 'x', credential: 'c' } } }, /a\.credential/],
  [{ mcpServers: { a: { type: 'sse', url: 'https://mcp.example' } } }, /SSE transport is not supported/],
  [{ mcpServers: { a: { url: 'mcp.example' } } }, /a\.url.*http:\/\//],
  [{ http: { allowHosts: ['https://wiki.internal'] } }, /allowHosts\[0\].*no scheme/],
  [{ http: { allowHost: [] } }, /allowHost.*"allowHosts"/],
])('a bad config names its field (%#)', (more, message) => {
  expect(() => runtimeWith(more)).toThrow(message);
});

test("a server's tools are recalled until it lists its own, and a tool of the config hides one of them", () => {
  const runtime = runtimeWith({
    mcpServers: { a: { command: 'x' }, off: { command: 'x', disabled: true } },
    tools: { 'a.own': { description: 'ours', run() {} } },
  });
  const tools = (...names) => names.map((name) => ({ name, idempotent: true }));
  const shown = () =>
    runtime.info.tools.map(({ name, idempotent, description }) => [name, idempotent, description]);
  const source = runtime.sources.get('a');

  source.recall(tools('a.old', 'ab.other', 'off.tool'));
  expect(shown()).toEqual([
    ['a.old', false, undefined],
    ['a.own', false, 'ours'],
  ]);
  expect([runtime.isPartial, !!runtime.tool('a.unheard'), !!runtime.tool('off.tool')]).toEqual([
    true,
    true,
    false,
  ]);

  source.list(tools('new.dotted', 'own'));
  source.recall(tools('a.old'));
  expect(shown()).toEqual([
    ['a.new.dotted', false, undefined],
    ['a.own', false, 'ours'],
  ]);
  expect([runtime.isPartial, !!runtime.tool('a.unheard'), !!runtime.tool('a.new.dotted')]).toEqual([
    false,
    false,
    true,
  ]);
});
