import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import {
  GATING_EVENTS,
  type HookEvent,
  type JsonObject,
  MINUTE,
  type Path,
  TOOL_EVENTS,
  fieldError,
  formatPath,
  parseInput,
  positiveDurationSchema,
  quote,
  sortedJson,
  suggest,
  toMillis,
} from '@tickwright/core';
import { z } from 'zod';
import type { HandlerType, HookRuntime } from '../handlers/handler-type.ts';
import { HANDLER_TYPES } from '../handlers/handler-types.ts';
import { unscopedServer } from '../handlers/mcp.ts';
import { messageFor } from '../handlers/message.ts';
import { hookIdSchema, onFailureSchema } from '../hook-config.ts';
import { isMonitoredCommand, siteOf } from '../hook-context.ts';
import type { HookContext } from '../hook.ts';
import { HOOK_TIMEOUT, type LoadedHook, failureModeOf } from '../loaded-hook.ts';
import { allMatch } from '../matching/match.ts';
import { compileClaudeCodeMatcher, compileMatcher, ruleSchema } from '../matching/matcher.ts';
import { answerFrom, parseAsyncRewake } from './async-rewake.ts';
import { foldersFor } from './folders.ts';

export interface FileScope {
  runtime: HookRuntime;
  /** The folder that the file is in. */
  directory: string;
  warn: (path: Path, message: string) => void;
}

export interface Place {
  event: HookEvent;
  isClaudeCode: boolean;
  isForErrors: boolean | undefined;
  matcher: string | undefined;
  path: Path;
}

const MODEL_TYPES = ['prompt', 'agent'];
const CLAUDE_CODE_TIMEOUT = 10 * MINUTE;

/** A bare number is seconds here, as in Claude Code. */
const timeoutSchema = z.preprocess(
  (value) => (typeof value === 'number' ? `${value}s` : value),
  positiveDurationSchema.transform(toMillis),
);

const commonFields = {
  type: z.string(),
  id: hookIdSchema.optional(),
  if: ruleSchema.optional(),
  onFailure: onFailureSchema.optional(),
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
  const { event, isClaudeCode, isForErrors, matcher, path } = place;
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
  if (declared.if && event === 'onStop') {
    scope.warn([...path, 'if'], 'no tool is called at this event, so the hook never runs');
    return undefined;
  }
  const asyncRewake = parseAsyncRewake(declared.asyncRewake, event, [...path, 'asyncRewake']);

  // Rewording a remark must not change an id, which would cancel the hook's envelopes.
  const { statusMessage: _status, description: _description, ...content } = declared;
  const fingerprint = digestOf({
    event,
    matcher: matcher ?? '',
    content,
    ...(isForErrors && { isForErrors }),
  });
  const matchesGroup = isClaudeCode ? compileClaudeCodeMatcher(matcher) : compileMatcher(matcher);
  const matchesRule = compileMatcher(declared.if, TOOL_EVENTS.includes(event) ? 'rule' : 'matcher');
  const onFailure = failureModeOf(event, declared.onFailure, isClaudeCode);
  const { runtime, directory } = scope;
  const foldersAt = foldersFor(directory, isClaudeCode);
  // A session's end is the one event at which Claude Code waits less than we do.
  const defaultTimeout = isClaudeCode && event !== 'onSessionEnd' ? CLAUDE_CODE_TIMEOUT : HOOK_TIMEOUT;

  /** A script compares `tool_name` with the name in its matcher, and lets any other tool pass. */
  function toolNameFor(context: HookContext): string | undefined {
    const { toolName, toolInput } = context;
    if (!isClaudeCode || toolName === undefined) return toolName;
    if (isMonitoredCommand(context) && !matchesGroup(toolName, toolInput)) return 'Bash';
    const renamed = runtime.hooks.claudeCodeNameOf(toolName);
    return matchesGroup(renamed, toolInput, siteOf(context)) ? renamed : toolName;
  }

  return {
    id: declared.id ?? `${event}-${declared.type}-${fingerprint}`,
    event,
    isClaudeCode,
    isForErrors,
    idempotent: declared.idempotent ?? false,
    onFailure,
    timeout: declared.timeout ?? defaultTimeout,
    fingerprint,
    matches(name, input, host = {}) {
      const site = { cwd: host.cwd, projectDir: foldersAt(host).projectDir, settingsDir: resolve(directory) };
      const group = matchesGroup(name, input, site);
      return group && allMatch(group, matchesRule(name, input, site));
    },
    async run(context) {
      const folders = foldersAt(siteOf(context));
      const message = messageFor(context, folders.cwd, toolNameFor(context));
      const reply = await type.call(declared, {
        runtime,
        context,
        message,
        folders,
        isClaudeCode,
        onFailure,
      });
      return answerFrom(reply, asyncRewake, context);
    },
  };
}

function typeOf(
  handler: JsonObject,
  { event, path }: Place,
  { runtime, warn }: FileScope,
): HandlerType | undefined {
  const { type } = parseInput(z.object({ type: z.string() }), handler, path);
  const at = [...path, 'type'];
  // Leaving out a hook that guards a tool would let through what it was written to stop.
  const mayBeLeftOut = !GATING_EVENTS.includes(event) && handler.onFailure !== 'block';
  const { server } = handler;
  if (
    mayBeLeftOut &&
    type === 'mcp_tool' &&
    typeof server === 'string' &&
    !runtime.sources.has(unscopedServer(server))
  ) {
    warn(at, `the hook is ignored; the runtime has no MCP server ${quote(server)}`);
    return undefined;
  }
  if (Object.hasOwn(HANDLER_TYPES, type)) return HANDLER_TYPES[type];
  if (!mayBeLeftOut || !MODEL_TYPES.includes(type)) {
    const message = `Tickwright cannot run a ${quote(type)} hook; ${suggest(type, Object.keys(HANDLER_TYPES))}`;
    throw fieldError('invalid_request', formatPath(at), message);
  }
  warn(at, `the hook is ignored; Tickwright cannot run a ${quote(type)} hook`);
  return undefined;
}

function digestOf(content: JsonObject): string {
  return createHash('sha256').update(sortedJson(content)).digest('hex').slice(0, 12);
}
