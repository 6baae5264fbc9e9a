import {
  type Path,
  TickwrightError,
  fieldError,
  formatPath,
  jsonObjectSchema,
  messageOf,
  parseCallerJson,
  parseInput,
  quote,
  suggest,
} from '@tickwright/core';
import { z } from 'zod';
import type { LoadedHook } from '../loaded-hook.ts';
import { matcherSchema } from '../matching/matcher.ts';
import { type FileScope, type Place, declareHook } from './declare-hook.ts';
import { EVENT_NAMES, eventNamed, isClaudeCodeName, isToolFailureName } from './event-names.ts';

export interface Declarations {
  hooks: LoadedHook[];
  /** What the file says that has no effect here, each with its path. */
  warnings: string[];
}

/** Loose, because Claude Code keeps its hooks among other settings. */
const fileSchema = z.looseObject({ hooks: jsonObjectSchema });
const REMARKS = ['hooks', 'description', '$schema'];

const groupsSchema = z.array(
  z.strictObject({
    matcher: matcherSchema.optional(),
    description: z.string().optional(),
    hooks: z.array(jsonObjectSchema),
  }),
);

/** Throws a problem that names the path at fault. */
export function parseHooksFile(text: string, scope: Omit<FileScope, 'warn'>): Declarations {
  const warnings: string[] = [];
  const warn = (path: Path, message: string): void => void warnings.push(`${formatPath(path)}: ${message}`);
  const file = parseInput(fileSchema, parseJson(text));
  for (const key of Object.keys(file))
    if (!REMARKS.includes(key)) warn([key], 'is ignored; only "hooks" is read');

  const coded = scope.runtime.config.hooks ?? [];
  const hooks = new Map<string, LoadedHook>();
  for (const { handler, ...place } of handlersIn(file.hooks, warn)) {
    const { path } = place;
    const hook = declareHook(handler, place, { ...scope, warn });
    if (!hook) continue;
    if (!hooks.has(hook.id) && !coded.some(({ id }) => id === hook.id)) hooks.set(hook.id, hook);
    else if (handler.id === undefined) warn(path, 'repeats an earlier hook, and runs once');
    else
      throw fieldError(
        'invalid_request',
        formatPath([...path, 'id']),
        `${quote(hook.id)} is already the id of another hook`,
      );
  }
  return { hooks: [...hooks.values()], warnings };
}

function parseJson(text: string): unknown {
  let json: unknown;
  try {
    json = parseCallerJson(text);
  } catch (error) {
    if (error instanceof TickwrightError) throw error;
    const fix = 'save it as UTF-8, with no comments and no comma before a closing bracket';
    throw new TickwrightError('malformed', `is not JSON (${messageOf(error)}); ${fix}`);
  }
  const repeated = findRepeatedKey(text);
  if (!repeated) return json;
  throw new TickwrightError(
    'malformed',
    `line ${repeated.line} repeats the key ${quote(repeated.key)}; merge the two`,
  );
}

function* handlersIn(
  events: Record<string, unknown>,
  warn: FileScope['warn'],
): Generator<Place & { handler: Record<string, unknown> }> {
  for (const [name, groups] of Object.entries(events)) {
    const at = ['hooks', name];
    const event = eventNamed(name);
    if (!event)
      throw fieldError(
        'invalid_request',
        formatPath(at),
        `is not a hook event; ${suggest(name, EVENT_NAMES)}`,
      );
    if (event === 'unshared') {
      warn(at, 'is ignored; Tickwright has no such event');
      continue;
    }
    const isClaudeCode = isClaudeCodeName(name, event);
    const isForErrors = isClaudeCode && event === 'postTool' ? isToolFailureName(name) : undefined;
    for (const [group, { matcher, hooks }] of parseInput(groupsSchema, groups, at).entries()) {
      for (const [index, handler] of hooks.entries())
        yield { event, isClaudeCode, isForErrors, matcher, handler, path: [...at, group, 'hooks', index] };
    }
  }
}

/** The first key that an object of this valid JSON text has twice. `JSON.parse` would drop its first value in silence. */
function findRepeatedKey(json: string): { key: string; line: number } | undefined {
  const open: Set<string>[] = [];
  for (const { 0: token, 1: text, 2: colon, index } of json.matchAll(
    /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]/g,
  )) {
    if (token === '{') open.push(new Set());
    if (token === '}') open.pop();
    if (!text || !colon) continue;
    const key = JSON.parse(text) as string;
    if (open.at(-1)?.has(key)) return { key, line: json.slice(0, index).split('\n').length };
    open.at(-1)?.add(key);
  }
  return undefined;
}
