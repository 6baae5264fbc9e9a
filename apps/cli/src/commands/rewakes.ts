import { type Envelope, type RewakeQuota, describeTrigger } from '@tickwright/core';
import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { counted, cut, fields } from '../output/table.ts';
import { relativeTime, when } from '../output/times.ts';

const attemptOf = ({ attempt, maxAttempts }: Envelope): string => `${attempt}/${maxAttempts}`;

function view(envelope: Envelope): string[] {
  return fields({
    Rewake: envelope.id,
    Status: envelope.status,
    Reason: envelope.reason || undefined,
    Hook: `${envelope.hookId} (${envelope.hookEvent})`,
    Tool: envelope.toolName,
    Runtime: envelope.runtime,
    Owner: envelope.owner,
    Trigger: describeTrigger(envelope.trigger),
    Attempt: attemptOf(envelope),
    Scheduled: when(envelope.scheduledAt),
    Due: when(envelope.dueAt),
    Ended: when(envelope.endedAt),
    Outcome: envelope.outcome && JSON.stringify(envelope.outcome),
    Chained: envelope.chainedId,
  });
}

function quotaView({ runtime, pending, quota }: RewakeQuota): string[] {
  return fields({ Runtime: runtime, Pending: pending, Quota: quota ?? 'none' });
}

export function define(command: Command, session: Session): void {
  addExamples(command, 'rewakes list --runtime agent:demo', 'rewakes cancel REWAKE');
  const rewakes = new OperationCommands(command, session, 'rewakes');
  rewakes.addList('list', {
    columns: {
      ID: ({ id }) => id,
      OWNER: ({ owner }) => owner,
      HOOK: ({ hookId }) => hookId,
      RUNTIME: ({ runtime }) => runtime,
      STATUS: ({ status }) => status,
      TRIGGER: ({ trigger }) => cut(describeTrigger(trigger)),
      ATTEMPT: attemptOf,
      BEGAN: ({ firstScheduledAt }) => relativeTime(firstScheduledAt),
      DUE: ({ dueAt }) => when(dueAt),
      REASON: ({ reason }) => cut(reason),
    },
    examples: ['rewakes list --status all --owner user:alice'],
  });
  rewakes.add('get', { view, examples: ['rewakes get REWAKE'] });
  rewakes.add('schedule', {
    view,
    takesFile: true,
    examples: [
      `rewakes schedule --runtime agent:demo --hook-id audit --hook-event preTool --trigger '{"delay":"5m"}'`,
    ],
  });
  rewakes.add('cancel', { view, examples: ['rewakes cancel REWAKE'] });
  rewakes.add('cancelByHook', {
    name: 'cancel-hook',
    view: ({ cancelled }) => [`Cancelled ${counted(cancelled, 'rewake')}.`],
    examples: ['rewakes cancel-hook --runtime agent:demo --hook-id audit'],
  });
  const ofRuntime = { argument: 'runtime', view: quotaView };
  rewakes.add('getQuota', { ...ofRuntime, name: 'quota', examples: ['rewakes quota agent:demo'] });
  rewakes.add('setQuota', {
    ...ofRuntime,
    name: 'set-quota',
    examples: ['rewakes set-quota agent:demo --quota 200'],
  });
}
