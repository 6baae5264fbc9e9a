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
export const REFIRABLE_EVENTS: readonly HookEvent[] = [
  'preTool',
  'postTool',
  'preCompact',
  'onSessionStart',
  'onSessionEnd',
  'onConfigReload',
];
