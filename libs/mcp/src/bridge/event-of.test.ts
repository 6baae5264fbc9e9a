import { expect, test } from 'vitest';
import { eventOf } from './event-of.ts';

test.each([
  ['resources/updated', { uri: 'file:///a' }, 'mcp.resource_updated', 'docs:file:///a'],
  ['resources/list_changed', undefined, 'mcp.resource_list_changed', 'docs:*'],
  ['tools/list_changed', { name: 'x' }, 'mcp.tool_list_changed', 'docs:*'],
  ['prompts/list_changed', {}, 'mcp.prompt_list_changed', 'docs:*'],
  ['build/done', { name: 'n', id: 0 }, 'mcp.build.done', 'docs:0'],
  ['build/done', { id: 1, key: 'k', uri: null }, 'mcp.build.done', 'docs:k'],
  ['constructor', {}, 'mcp.constructor', 'docs:*'],
])('%s with %j is %s keyed %s', (topic, params, eventType, eventKey) => {
  const notification = { method: `notifications/${topic}`, params: params && { ...params, _meta: { a: 1 } } };
  expect(eventOf('docs', notification)).toEqual({ eventType, eventKey, payload: params ?? {} });
});

test.each(['notifications/message', 'notifications/progress', 'other/thing'])('%s is no event', (method) => {
  expect(eventOf('docs', { method })).toBeUndefined();
});
