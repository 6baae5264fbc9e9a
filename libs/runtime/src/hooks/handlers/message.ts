import { type JsonObject, STOP_EVENTS } from '@tickwright/core';
import { CLAUDE_CODE_NAMES, TOOL_FAILURE_NAME } from '../file/event-names.ts';
import type { HookContext } from '../hook.ts';

/** Claude Code's input fields that a host may pass in camel case. */
const HOST_FIELDS =
  `transcript_path permission_mode prompt_id scratchpad_dir tool_input tool_use_id mcp_server
  duration_ms is_interrupt permission_suggestions agent_id agent_type agent_transcript_path stop_hook_active last_assistant_message
  background_tasks session_crons session_title custom_instructions compact_summary`
    .split(/\s+/)
    .map((field) => [field, field.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())] as const);

/** What a handler is sent: the context, and beside it the fields that a script written for Claude Code reads. */
export function messageFor(
  { signal: _signal, log: _log, ...hookContext }: HookContext,
  cwd: string,
  toolName: string | undefined,
): JsonObject {
  const defaults: JsonObject = STOP_EVENTS.includes(hookContext.event) ? { stop_hook_active: false } : {};
  return {
    hook_event_name: CLAUDE_CODE_NAMES[hookContext.event] ?? hookContext.event,
    session_id: hookContext.sessionId ?? hookContext.runId ?? '',
    tool_name: toolName,
    tool_response: hookContext.toolOutput,
    ...(hookContext.isError && { hook_event_name: TOOL_FAILURE_NAME, error: hookContext.toolOutput }),
    ...Object.fromEntries(HOST_FIELDS.map(([field, ours]) => [field, hookContext[ours] ?? defaults[field]])),
    ...hookContext,
    cwd: hookContext.cwd ?? cwd,
  };
}
