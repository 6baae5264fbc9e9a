import { type HookEvent, hookEventSchema } from '@tickwright/core';

/** What Claude Code calls the events that it shares with Tickwright. */
export const CLAUDE_CODE_NAMES: Partial<Record<HookEvent, string>> = {
  preTool: 'PreToolUse',
  postTool: 'PostToolUse',
  permissionRequest: 'PermissionRequest',
  permissionDenied: 'PermissionDenied',
  preCompact: 'PreCompact',
  postCompact: 'PostCompact',
  onStop: 'Stop',
  onSessionStart: 'SessionStart',
  onSessionEnd: 'SessionEnd',
  subagentStart: 'SubagentStart',
  subagentStop: 'SubagentStop',
};

/** What Claude Code calls `postTool` when the tool has failed. */
export const TOOL_FAILURE_NAME = 'PostToolUseFailure';

export function isToolFailureName(name: string): boolean {
  return name.trim().toLowerCase() === TOOL_FAILURE_NAME.toLowerCase();
}

const CLAUDE_CODE_ONLY = `ConfigChange CwdChanged DirectoryAdded Elicitation ElicitationResult FileChanged
  InstructionsLoaded MessageDisplay Notification PostModelSwitch PostToolBatch PreModelSwitch Setup
  StopFailure TaskCompleted TaskCreated TeammateIdle UserPromptExpansion UserPromptSubmit WorktreeCreate WorktreeRemove`
  .toLowerCase()
  .split(/\s+/);

export const EVENT_NAMES: readonly string[] = [
  ...hookEventSchema.options,
  ...Object.values(CLAUDE_CODE_NAMES),
  TOOL_FAILURE_NAME,
];

/** `unshared` is an event of Claude Code's that never happens here. */
export function eventNamed(name: string): HookEvent | 'unshared' | undefined {
  const lowered = name.trim().toLowerCase();
  if (CLAUDE_CODE_ONLY.includes(lowered)) return 'unshared';
  if (isToolFailureName(name)) return 'postTool';
  return hookEventSchema.options.find((event) =>
    [event, CLAUDE_CODE_NAMES[event]].some((each) => each?.toLowerCase() === lowered),
  );
}

/** Some names differ from Claude Code's only in their first letter, so ours must be spelt exactly to count as ours. */
export function isClaudeCodeName(name: string, event: HookEvent): boolean {
  if (isToolFailureName(name)) return true;
  return name.trim() !== event && name.trim().toLowerCase() === CLAUDE_CODE_NAMES[event]?.toLowerCase();
}
