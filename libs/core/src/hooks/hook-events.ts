import { z } from 'zod';

export const hookEventSchema = z.enum([
  'preTool',
  'postTool',
  'permissionRequest',
  'permissionDenied',
  'preCompact',
  'postCompact',
  'onStart',
  'onStop',
  'onSessionStart',
  'onSessionEnd',
  'subagentStart',
  'subagentStop',
  'onConfigReload',
]);
export type HookEvent = z.infer<typeof hookEventSchema>;

/** The events whose context can be rebuilt from an envelope, so that a rewake can call their hooks again. */
const REFIRABLE_EVENTS: readonly HookEvent[] = [
  'preTool',
  'postTool',
  'preCompact',
  'onSessionStart',
  'onSessionEnd',
  'onConfigReload',
];

export const refirableEventSchema = hookEventSchema.refine((event) => REFIRABLE_EVENTS.includes(event), {
  error: ({ input }) =>
    `hooks of ${String(input)} cannot be called again; rewakes work on ${REFIRABLE_EVENTS.join(', ')}`,
});

/** The events that are about one tool call. */
export const TOOL_EVENTS: readonly HookEvent[] = [
  'preTool',
  'postTool',
  'permissionRequest',
  'permissionDenied',
];

/** The events that decide whether a tool may run. A hook that fails at one of them denies. */
export const GATING_EVENTS: readonly HookEvent[] = ['preTool', 'permissionRequest'];

/** The events at which a block sends the agent back to work. */
export const STOP_EVENTS: readonly HookEvent[] = ['onStop', 'subagentStop'];
