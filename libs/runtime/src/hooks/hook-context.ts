import { GATING_EVENTS, type HookEvent } from '@tickwright/core';
import type { HookFacts, BaseHookContext } from './hook.ts';
import type { CallSite } from './matching/match.ts';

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

export function hookContextOf(
  event: HookEvent,
  runtimeId: string,
  facts: HookFacts & { owner: string },
): BaseHookContext {
  const [field, fallback] = SUBJECTS[event] ?? [];
  const hookContext: BaseHookContext = Object.assign({}, facts, { event, runtimeId });
  if (field && fallback) hookContext[field] ??= fallback;
  return hookContext;
}

export function siteOf({ cwd, projectDir }: HookFacts): CallSite {
  const folderOf = (fact: unknown): string | undefined => (typeof fact === 'string' && fact) || undefined;
  return { cwd: folderOf(cwd), projectDir: folderOf(projectDir) };
}

/** Claude Code's Monitor tool runs shell lines too, so a guard on Bash sees them. */
export function isMonitoredCommand({ event, toolName, toolInput }: BaseHookContext): boolean {
  return toolName === 'Monitor' && GATING_EVENTS.includes(event) && typeof toolInput?.command === 'string';
}

/** What matchers are tested against; undefined at an event that has nothing to match, where they are ignored. */
export function subjectOf(hookContext: BaseHookContext): string | undefined {
  const [field] = SUBJECTS[hookContext.event] ?? [];
  return field && ((hookContext[field] as string | undefined) ?? '');
}
