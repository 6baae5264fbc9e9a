import type { JsonObject } from '@tickwright/core';
import type { OutsideEvent } from '@tickwright/runtime';

const PREFIX = 'notifications/';

/** Logs, progress, and the protocol's own bookkeeping. */
const IGNORED = new Set(['message', 'progress', 'cancelled', 'subscriptions/acknowledged']);

const LIST_CHANGES = new Map([
  ['resources/list_changed', 'resource_list_changed'],
  ['tools/list_changed', 'tool_list_changed'],
  ['prompts/list_changed', 'prompt_list_changed'],
]);

const KEY_FIELDS = ['uri', 'key', 'id', 'name'];

/** The event that a server's notification stands for, if any. */
export function eventOf(
  server: string,
  { method, params }: { method: string; params?: JsonObject },
): OutsideEvent | undefined {
  const topic = method.slice(PREFIX.length);
  if (!method.startsWith(PREFIX) || IGNORED.has(topic)) return undefined;
  const { _meta, ...payload } = params ?? {};
  const listChange = LIST_CHANGES.get(topic);
  const type =
    listChange ?? (topic === 'resources/updated' ? 'resource_updated' : topic.replaceAll('/', '.'));
  const key = KEY_FIELDS.map((field) => payload[field]).find(
    (value) => typeof value === 'string' || typeof value === 'number',
  );
  return { eventType: `mcp.${type}`, eventKey: `${server}:${listChange ? '*' : (key ?? '*')}`, payload };
}
