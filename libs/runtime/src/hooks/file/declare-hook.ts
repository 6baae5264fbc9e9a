import { createHash } from 'node:crypto';
import {
  GATING_EVENTS,
  type HookEvent,
  type JsonObject,
  type Path,
  compileMatcher,
  fieldError,
  formatPath,
  matcherSchema,
  parseInput,
  positiveDurationSchema,
  quote,
  sortedJson,
  suggest,
  toMillis,
} from '@tickwright/core';
import { z } from 'zod';
import type { Runtime } from '../../runtime.ts';
import { HANDLER_TYPES } from '../handlers/handler-types.ts';
import type { HandlerType } from '../handlers/handler-type.ts';
import { messageFor } from '../handlers/message.ts';
import { hookIdSchema } from '../hook-config.ts';
import { HOOK_TIMEOUT, type LoadedHook } from '../loaded-hook.ts';
import { answerFrom, parseAsyncRewake } from './async-rewake.ts';

export interface FileScope {
  runtime: Runtime;
  directory: string;
  warn: (path: Path, message: string) => void;
}

interface Place {
  event: HookEvent;
  matcher: string | undefined;
  path: Path;
}

const CLAUDE_CODE_TYPES = ['prompt', 'agent', 'mcp_tool'];

/** A bare number is seconds here, as in Claude Code. */
const timeoutSchema = z.preprocess(
  (value) => (typeof value === 'number' ? `${value}s` : value),
  positiveDurationSchema.transform(toMillis),
);

const commonFields = {
  type: z.string(),
  id: hookIdSchema.optional(),
  if: matcherSchema.optional(),
  timeout: timeoutSchema.optional(),
  idempotent: z.boolean().optional(),
  asyncRewake: z.unknown().optional(),
  async: z.boolean().optional(),
  once: z.boolean().optional(),
  statusMessage: z.string().optional(),
  description: z.string().optional(),
};

/** One handler of the file as a hook; undefined for one that is left out with a warning. */
export function declareHook(handler: JsonObject, place: Place, scope: FileScope): LoadedHook | undefined {
  const { event, matcher, path } = place;
  const type = typeOf(handler, place, scope);
  if (!type) return undefined;
  const declared = parseInput(z.strictObject({ ...type.fields, ...commonFields }), handler, path);
  type.check?.(declared, scope.runtime, path);
  if (declared.async) scope.warn([...path, 'async'], 'is ignored; the hook is awaited like any other');
  if (declared.once) scope.warn([...path, 'once'], 'is ignored; the hook runs each time');
  if (declared.asyncRewake === true) {
    scope.warn(
      [...path, 'asyncRewake'],
      'the bare form true is ignored; give a spec such as {"trigger": {"delay": "5m"}, "reason": "ask again"}',
    );
  }
  const asyncRewake = parseAsyncRewake(declared.asyncRewake, event, [...path, 'asyncRewake']);

  // Rewording a remark must not change an id, which would cancel the hook's envelopes.
  const { statusMessage: _status, description: _description, ...content } = declared;
  const fingerprint = digestOf({ event, matcher: matcher ?? '', content });
  const filters = [matcher, declared.if].map(compileMatcher);
  const { runtime, directory } = scope;
  return {
    id: declared.id ?? `${event}-${declared.type}-${fingerprint}`,
    event,
    idempotent: declared.idempotent ?? false,
    timeout: declared.timeout ?? HOOK_TIMEOUT,
    fingerprint,
    matches: (name, input) => filters.every((matches) => matches(name, input)),
    async run(context) {
      const reply = await type.call(declared, {
        runtime,
        context,
        message: messageFor(context, directory),
        directory,
      });
      return answerFrom(reply, asyncRewake, context);
    },
  };
}

function typeOf(handler: JsonObject, { event, path }: Place, { warn }: FileScope): HandlerType | undefined {
  const { type } = parseInput(z.object({ type: z.string() }), handler, path);
  if (Object.hasOwn(HANDLER_TYPES, type)) return HANDLER_TYPES[type];
  const at = [...path, 'type'];
  // Leaving out a hook that guards a tool would let through what it was written to stop.
  if (!CLAUDE_CODE_TYPES.includes(type) || GATING_EVENTS.includes(event)) {
    const message = `Tickwright cannot run a ${quote(type)} hook; ${suggest(type, Object.keys(HANDLER_TYPES))}`;
    throw fieldError('invalid_request', formatPath(at), message);
  }
  warn(at, `the hook is ignored; Tickwright cannot run a ${quote(type)} hook`);
  return undefined;
}

function digestOf(content: JsonObject): string {
  return createHash('sha256').update(sortedJson(content)).digest('hex').slice(0, 12);
}
