import type { HookEvent } from '@tickwright/core';
import type { HookFacts, Occasion } from './hook.ts';

/** For each event that takes a matcher: the field that it is tested against, and that field's default. */
const SUBJECTS: Partial<Record<HookEvent, [field: string, fallback?: string]>> = {
  preTool: ['toolName'],
  postTool: ['toolName'],
  permissionRequest: ['toolName'],
  permissionDenied: ['toolName'],
  preCompact: ['trigger', 'manual'],
  postCompact: ['trigger', 'manual'],
  onSessionStart: ['source', 'startup'],
  onSessionEnd: ['reason', 'other'],
  subagentStart: ['agentType'],
  subagentStop: ['agentType'],
};

export function occasionOf(
  event: HookEvent,
  runtimeId: string,
  facts: HookFacts & { owner: string },
): Occasion {
  const [field, fallback] = SUBJECTS[event] ?? [];
  const occasion: Occasion = Object.assign({}, facts, { event, runtimeId });
  if (field && fallback) occasion[field] ??= fallback;
  return occasion;
}

/** What matchers are tested against; undefined at an event that has nothing to match, where they are ignored. */
export function subjectOf(occasion: Occasion): string | undefined {
  const [field] = SUBJECTS[occasion.event] ?? [];
  return field && ((occasion[field] as string | undefined) ?? '');
}
