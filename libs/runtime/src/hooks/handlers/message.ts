import type { JsonObject } from '@tickwright/core';
import { CLAUDE_CODE_NAMES } from '../file/event-names.ts';
import type { HookContext } from '../hook.ts';

/** What a handler is sent: the context, and beside it the fields that a script written for Claude Code reads. */
export function messageFor(
  { signal: _signal, log: _log, ...occasion }: HookContext,
  directory: string,
): JsonObject {
  return {
    hook_event_name: CLAUDE_CODE_NAMES[occasion.event] ?? occasion.event,
    session_id: occasion.sessionId ?? occasion.runId ?? '',
    transcript_path: occasion.transcriptPath,
    cwd: directory,
    permission_mode: occasion.permissionMode,
    tool_name: occasion.toolName,
    tool_input: occasion.toolInput,
    tool_response: occasion.toolOutput,
    tool_use_id: occasion.toolUseId,
    agent_id: occasion.agentId,
    agent_type: occasion.agentType,
    stop_hook_active: occasion.stopHookActive,
    ...occasion,
  };
}
