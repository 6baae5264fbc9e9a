import {
  type HookEvent,
  type Path,
  type RewakeSpec,
  fieldError,
  formatPath,
  messageOf,
  onlyVariables,
  parseCron,
  parseInput,
  quote,
  refirableEventSchema,
  renderTemplate,
  rewakeSpecSchema,
  templateFault,
} from '@tickwright/core';
import { readReply } from '../handlers/reply.ts';
import type { HookContext } from '../hook.ts';
import type { HookAnswer } from '../loaded-hook.ts';

/** What an event key may read: what a refire still knows, and the handler's reply. */
const VARIABLES = [
  'owner',
  'runtimeId',
  'correlation',
  'toolName',
  'toolInput',
  'toolOutput',
  'rewake',
  'reply',
];

/** Undefined for no block, and for Claude Code's bare `true` or `false`. */
export function parseAsyncRewake(block: unknown, event: HookEvent, path: Path): RewakeSpec | undefined {
  if (block === undefined || typeof block === 'boolean') return undefined;
  parseInput(refirableEventSchema, event, path);
  parseInput(rewakeSpecSchema, block, path);
  const spec = block as RewakeSpec;
  const { trigger } = spec;
  if ('cron' in trigger) {
    const at = formatPath([...path, 'trigger']);
    parseCron(trigger.cron, trigger.zone, { cron: `${at}.cron`, timezone: `${at}.zone` });
  }
  const fault = 'event' in trigger && templateFault(trigger.event.key, onlyVariables(VARIABLES));
  if (fault) throw fieldError('invalid_request', formatPath([...path, 'trigger', 'event', 'key']), fault);
  return spec;
}

/** A handler's reply as a hook's answer: `defer` and silence arm the rewake, and any other decision ends its chain. */
export function answerFrom(json: unknown, spec: RewakeSpec | undefined, context: HookContext): HookAnswer {
  const { decision, ...reply } = readReply(json, context.event);
  const answer: HookAnswer = { ...reply, decision: decision === 'defer' ? 'deny' : decision };
  const isSettled = reply.done || (decision !== undefined && decision !== 'defer');
  if (isSettled) return context.rewake ? { ...answer, done: true } : answer;
  // A cron goes on by itself.
  if (!spec || context.rewake?.cause === 'cron') return answer;
  try {
    return { ...answer, rewakes: [withEventKey(spec, { ...context, reply: json })] };
  } catch (error) {
    return { ...answer, rewakeError: `asyncRewake.trigger.event.key: ${messageOf(error)}` };
  }
}

function withEventKey(spec: RewakeSpec, known: Record<string, unknown>): RewakeSpec {
  if (!('event' in spec.trigger)) return spec;
  const { event } = spec.trigger;
  const json = JSON.stringify(Object.fromEntries(VARIABLES.map((name) => [name, known[name] ?? null])));
  const key = renderTemplate(event.key, JSON.parse(json) as Record<string, unknown>);
  if (typeof key !== 'string' && typeof key !== 'number') {
    throw new TypeError(`${quote(event.key)} must give text or a number`);
  }
  return { ...spec, trigger: { ...spec.trigger, event: { ...event, key: String(key) } } };
}
