import {
  GATING_EVENTS,
  type HookEvent,
  STOP_EVENTS,
  jsonObjectSchema,
  parseInput,
  quote,
} from '@tickwright/core';
import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import type { HookResult } from '../hook.ts';
import { type HookAnswer, resultFields } from '../loaded-hook.ts';

/** In rising order of force. `approve` and `block` are Claude Code's words. */
const VERDICTS = ['approve', 'allow', 'ask', 'defer', 'deny', 'block'] as const;
const DECISIVE_FIELDS = [
  'decision',
  'permissionDecision',
  'hookSpecificOutput',
  'updatedInput',
  'updatedOutput',
  'updatedToolOutput',
];

const HOST_FIELDS = [
  'updatedPermissions',
  'retry',
  'initialUserMessage',
  'sessionTitle',
  'watchPaths',
  'reloadSkills',
  'terminalSequence',
];

const verdict = z.enum(VERDICTS).nullish();
const text = z.string().nullish();

/** A service may add fields of its own, but a misspelt `decision` must not pass for no decision. */
function tolerantObject<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$loose> {
  return z.looseObject(shape).superRefine((reply, context) => {
    for (const key of Object.keys(reply).filter((each) => !Object.hasOwn(shape, each))) {
      const meant = DECISIVE_FIELDS.find(
        (field) => distance(key.slice(0, 50).replaceAll('_', '').toLowerCase(), field.toLowerCase()) <= 1,
      );
      if (!meant) continue;
      const message =
        meant === key ? 'is not read at this level' : `unknown field; did you mean ${quote(meant)}?`;
      context.addIssue({ code: 'custom', path: [key], message });
    }
  });
}

const claudeCodeOutput = tolerantObject({
  permissionDecision: verdict,
  permissionDecisionReason: text,
  additionalContext: text,
  updatedInput: jsonObjectSchema.optional(),
  updatedToolOutput: z.unknown().optional(),
  updatedMCPToolOutput: z.unknown().optional(),
  decision: z
    .looseObject({
      behavior: z.enum(['allow', 'deny']),
      updatedInput: jsonObjectSchema.optional(),
      message: text,
      interrupt: z.boolean().optional(),
    })
    .optional(),
});

const replySchema = tolerantObject({
  decision: verdict,
  reason: text,
  ...resultFields,
  continue: z.boolean().optional(),
  stopReason: text,
  systemMessage: text,
  hookSpecificOutput: claudeCodeOutput.optional(),
});

export interface Reply extends Omit<HookAnswer, 'decision' | 'rewakes' | 'rewakeError'> {
  decision?: HookResult['decision'] | 'defer';
}

/** Reads a handler's reply, in Tickwright's form or Claude Code's. Throws if it is neither. */
export function readReply(json: unknown, event: HookEvent): Reply {
  const reply = parseInput(replySchema, json === undefined ? {} : json, ['reply']);
  const specific = reply.hookSpecificOutput ?? {};
  const isGating = GATING_EVENTS.includes(event);
  // At a stop, halting the agent is what was about to happen anyway.
  const isStop = STOP_EVENTS.includes(event);
  const halts = (reply.continue === false || specific.decision?.interrupt) && !isStop;
  const goesOn = isStop && Boolean(specific.additionalContext);
  // One script often serves both events, and its `allow` for a call is no answer in the user's place.
  const isForPreTool = event === 'permissionRequest' && specific.permissionDecision === 'allow';
  const forHost = Object.entries({ ...reply, ...specific, ...specific.decision }).filter(([field]) =>
    HOST_FIELDS.includes(field),
  );
  const given = [
    reply.decision,
    !isForPreTool && specific.permissionDecision,
    specific.decision?.behavior,
    halts && isGating && 'deny',
  ];
  const strongest = VERDICTS.findLast((each) => given.includes(each));
  const lines = [
    reply.reason,
    reply.feedback,
    specific.permissionDecisionReason,
    specific.decision?.message,
    specific.additionalContext,
    reply.stopReason,
    reply.systemMessage,
  ];
  return {
    decision: strongest === 'approve' ? 'allow' : strongest === 'block' ? 'deny' : strongest,
    flow: halts || goesOn || (strongest === 'block' && !isGating) ? 'block' : reply.flow,
    feedback: lines.filter(Boolean).join('\n') || undefined,
    updatedInput: reply.updatedInput ?? specific.updatedInput ?? specific.decision?.updatedInput,
    updatedOutput: [reply.updatedOutput, specific.updatedToolOutput, specific.updatedMCPToolOutput].find(
      (each) => each !== undefined,
    ),
    done: reply.done,
    ...(isStop && reply.continue === false && { letsStop: true }),
    ...(forHost.length > 0 && { forHost: Object.fromEntries(forHost) }),
  };
}
