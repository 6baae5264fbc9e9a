import {
  type JsonObject,
  STEP_DEFAULTS,
  approvalRequestSchema,
  asText,
  eventWaitSchema,
  formatBytes,
  isTemplate,
  parseInput,
  positiveDurationSchema,
  toInstant,
  toMillis,
} from '@tickwright/core';
import type { Execution } from './execution.ts';
import { parkedFor } from './open-waits.ts';
import { type Outcome, type StepNotes, type Wait, type WaitKind, failed } from './outcomes.ts';
import { fillTemplates } from './scope.ts';
import { completeStep, decide, failStep } from './settle-step.ts';
import { shortened } from './step-notes.ts';
import type { StepPath } from './step-path.ts';

// Each step is given the way to read its fields, since a routine's hold templates and a durable tool's are data.

export const APPROVAL_TIMEOUT = 'approval_timeout';

/** What differs between the three steps that park a run. */
interface Pause {
  field: 'sleep' | 'waitFor' | 'approval';
  reason: WaitKind;
  begin: () => { duration: string | undefined; wait?: (until: number) => Wait; notes?: StepNotes };
  /** Called when the time is up and nothing has ended the step. */
  expire: () => Outcome;
}

function runPause(execution: Execution, path: StepPath, { field, reason, begin, expire }: Pause): Outcome {
  const open = execution.waits.at(path);
  if (open) return parkedFor(open);
  const now = execution.host.now();
  const earlier = execution.records.get(path);
  const deadline = earlier?.details?.until;
  if (deadline !== undefined) return deadline > now ? { kind: 'parked', until: deadline, reason } : expire();

  const begun = decide(execution, path, field, begin);
  if (begun.kind === 'failed') return begun;
  const { duration, notes } = begun.value;
  const until = now + (duration === undefined ? STEP_DEFAULTS.waitTimeout : toMillis(duration));
  const wait = begun.value.wait?.(until);
  if (wait && !execution.waits.mayBegin(wait)) return parkedFor(wait);
  const attempts = (earlier?.attempts ?? 0) + 1;
  execution.record(path, {
    status: 'waiting',
    attempts,
    startedAt: earlier?.startedAt ?? now,
    details: { until, isListening: wait && true, notes },
  });
  return wait ? execution.beginWait(wait) : { kind: 'parked', until, reason };
}

/** An id that is a number in the data still names the same event. */
function numberAsText(value: unknown): unknown {
  return typeof value === 'number' ? String(value) : value;
}

/** A stored routine may hold a duration such as `5M`, which meant minutes when it was saved. */
function asSaved(duration: string | undefined): string | undefined {
  return duration === undefined || isTemplate(duration) ? duration : duration.toLowerCase();
}

export function filledSleep(execution: Execution, path: StepPath, sleep: string): unknown {
  return fillTemplates(execution, path, asSaved(sleep));
}

export function filledWait(execution: Execution, path: StepPath, spec: { timeout?: string }): JsonObject {
  return fillTemplates(execution, path, { ...spec, timeout: asSaved(spec.timeout) }) as JsonObject;
}

export function runSleep(execution: Execution, path: StepPath, read: () => unknown): Outcome {
  return runPause(execution, path, {
    field: 'sleep',
    reason: 'sleep',
    begin: () => ({
      duration: parseInput(positiveDurationSchema, read()),
    }),
    expire: () => completeStep(execution, path),
  });
}

export function runWaitFor(
  execution: Execution,
  path: StepPath,
  waitFor: { onTimeout?: unknown },
  read: () => JsonObject,
): Outcome {
  return runPause(execution, path, {
    field: 'waitFor',
    reason: 'event',
    begin: () => {
      const { maxRunBytes } = execution.host.settings;
      if (execution.bytes.records >= maxRunBytes)
        throw new RangeError(`the run's outputs have reached the limit of ${formatBytes(maxRunBytes)}`);
      const filled = read();
      const input = { ...filled, eventKey: numberAsText(filled.eventKey) };
      const { eventType, eventKey, timeout } = parseInput(eventWaitSchema, input);
      return {
        duration: timeout,
        notes: { event: { type: eventType, key: eventKey } },
        wait: (until) => ({ kind: 'event', path, until, eventType, eventKey }),
      };
    },
    expire: () =>
      waitFor.onTimeout === 'continue'
        ? completeStep(execution, path, { output: 'null' })
        : failStep(execution, path, failed('wait_timeout', 'no matching event came before the timeout')),
  });
}

export function runApproval(
  execution: Execution,
  path: StepPath,
  approval: { onTimeout?: unknown; onDeny?: unknown },
  read: () => JsonObject,
): Outcome {
  return runPause(execution, path, {
    field: 'approval',
    reason: 'approval',
    begin: () => {
      const filled = read();
      const request = parseInput(approvalRequestSchema, { ...filled, prompt: asText(filled.prompt) });
      const { prompt, approvers = [execution.run.owner], timeout } = request;
      return {
        duration: timeout,
        notes: { prompt: shortened(prompt, execution.host.settings.historyOutputBytes) },
        wait: (until) => ({
          kind: 'approval',
          path,
          until,
          prompt,
          approvers,
          goesOnIfDenied: approval.onDeny === 'continue' || undefined,
        }),
      };
    },
    expire: () => {
      const answer = { decision: 'timed_out', by: null, at: toInstant(execution.host.now()) };
      if (approval.onTimeout === 'continue')
        return completeStep(execution, path, { output: JSON.stringify(answer) });
      const { reason } = failStep(
        execution,
        path,
        failed(APPROVAL_TIMEOUT, 'nobody answered before the timeout'),
      );
      return { kind: 'cancelled', reason };
    },
  });
}
