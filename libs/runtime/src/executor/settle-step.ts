import {
  HOUR,
  LONGEST_DURATION,
  STEP_DEFAULTS,
  type Step,
  type ToolStep,
  messageOf,
  toMillis,
} from '@tickwright/core';
import { serializeOutput } from './call-tool.ts';
import type { Execution, PlacedStep } from './execution.ts';
import {
  type CallFailure,
  DONE,
  type Failed,
  type Halt,
  type Outcome,
  type StepDetails,
  type StepRecord,
  failed,
  hasUnknownPart,
  isDurable,
} from './outcomes.ts';
import { INPUT_PATH, type StepPath, partOf, placeOf } from './step-path.ts';

const LONGEST_BACKOFF = HOUR;
/** Dropping one would save nothing, since an error takes its place. */
const SHORT_OUTPUT = 200;

/** The record that marks the next attempt as started. */
export function nextAttempt(execution: Execution, earlier: StepRecord | undefined): StepRecord {
  return {
    status: 'running',
    // Entering a durable tool again goes on with its attempt.
    attempts: (earlier?.attempts ?? 0) + (earlier?.status === 'running' && isDurable(earlier) ? 0 : 1),
    startedAt: earlier?.startedAt ?? execution.host.now(),
    details: earlier?.details?.failures ? { failures: earlier.details.failures } : undefined,
  };
}

export function mayHaveTakenEffect(record: StepRecord | undefined): boolean {
  return (record?.status === 'running' && !isDurable(record)) || record?.details?.isUnknown === true;
}

/** The usual reason is left out, because a loop may have thousands of records. */
function detailsOf(path: StepPath, { error, reason }: Failed): StepDetails {
  return partOf(path) === undefined || reason === 'step_failed' ? { error } : { error, reason };
}

/** Fails a step without calling its tool. An attempt that an earlier worker left open stays unknown. */
export function failStep(execution: Execution, path: StepPath, failure: Failed): Failed {
  const now = execution.host.now();
  const earlier = execution.records.get(path);
  execution.record(path, {
    status: mayHaveTakenEffect(earlier) ? 'unknown' : 'failed',
    attempts: earlier?.attempts ?? 0,
    startedAt: earlier?.startedAt ?? now,
    completedAt: now,
    details: detailsOf(path, failure),
  });
  return failure;
}

/** Fails a step after its last attempt. A cancel or a lost lease outranks the failure. */
export function endStep(
  execution: Execution,
  path: StepPath,
  { attempts, startedAt }: StepRecord,
  status: 'failed' | 'unknown',
  failure: Failed,
): Halt {
  const completedAt = execution.host.now();
  execution.record(path, { status, attempts, startedAt, completedAt, details: detailsOf(path, failure) });
  const halt = execution.halt();
  return halt && halt.kind !== 'parked' ? halt : failure;
}

export function keepOutput(execution: Execution, path: StepPath, mark: StepRecord, value: unknown): Outcome {
  const { attempts, startedAt } = mark;
  try {
    const output = serializeOutput(execution, path, value);
    const completedAt = execution.host.now();
    execution.record(path, { status: 'done', attempts, startedAt, completedAt, output, details: undefined });
    return DONE;
  } catch (error) {
    return settleUnkept(execution, path, mark, error);
  }
}

/** The tool did its work, so resuming this run must not call it again unasked. */
export function settleUnkept(execution: Execution, path: StepPath, mark: StepRecord, error: unknown): Halt {
  // The reason names a path in the output, which has not been redacted.
  const why = execution.keyring?.redactText(messageOf(error)) ?? messageOf(error);
  const failure = failed('bad_output', `the tool ran, but its output cannot be kept: ${why}`);
  return endStep(execution, path, mark, 'unknown', failure);
}

/** Fails a run whose host has no room for the records at these paths. Their long outputs are lost. */
export function failUnstored(execution: Execution, paths: Iterable<StepPath>, failure: Failed): void {
  execution.fail(failure);
  const error = 'the step ran, but there was no room for its output';
  for (const path of paths) {
    const record = execution.records.get(path);
    const output = record?.details?.held?.output ?? record?.output ?? '';
    // A loop's list has no attempts, and like the input it is no step.
    if (record && output.length > SHORT_OUTPUT && record.attempts > 0 && path !== INPUT_PATH)
      endStep(execution, path, record, 'unknown', { ...failure, error });
  }
}

/** Parks the step for its retry, or ends it. */
export function settleFailure(
  { execution, path, step }: PlacedStep,
  mark: StepRecord,
  result: CallFailure,
  mayRepeatUnknown: boolean,
): Halt {
  const failure = failed(result.reason, result.error);
  const failures = (mark.details?.failures ?? 0) + (result.isInterrupted ? 0 : 1);
  const isUnknown = result.kind === 'unknown' || undefined;
  const isRepeatable = result.kind === 'retry' || mayRepeatUnknown;
  if (!isRepeatable || !hasRetryLeft(execution, step, failures)) {
    return endStep(execution, path, mark, isUnknown ? 'unknown' : 'failed', failure);
  }

  const asked = result.kind === 'retry' ? result.delay : undefined;
  const delay = result.isInterrupted ? 0 : (asked ?? retryDelay(step, failures));
  const until = Math.round(execution.host.now() + Math.min(delay, LONGEST_DURATION));
  execution.record(path, {
    status: 'waiting',
    attempts: mark.attempts,
    startedAt: mark.startedAt,
    details: { error: failure.error, failures, until, isUnknown },
  });
  return { kind: 'parked', until, reason: 'retry' };
}

export function hasRetryLeft(execution: Execution, step: ToolStep, failures: number): boolean {
  return failures <= (step.maxRetries ?? STEP_DEFAULTS.maxRetries) && execution.halt()?.kind !== 'cancelled';
}

export function retryDelay({ retryDelay, backoff }: ToolStep, failures: number): number {
  const delay = retryDelay === undefined ? STEP_DEFAULTS.retryDelay : toMillis(retryDelay);
  return backoff === 'exponential'
    ? Math.max(delay, Math.min(delay * 2 ** (failures - 1), LONGEST_BACKOFF))
    : delay;
}

/** Records a step that calls no tool of its own as done, or as `more` says. */
export function completeStep(execution: Execution, path: StepPath, more: Partial<StepRecord> = {}): Outcome {
  const completedAt = execution.host.now();
  const { attempts = 1, startedAt = completedAt } = execution.records.get(path) ?? {};
  execution.record(path, { status: 'done', attempts, startedAt, completedAt, ...more });
  return DONE;
}

/** Works out what a step's field says. An error in that fails the step, since a retry would give the same. */
export function decide<Value>(
  execution: Execution,
  path: StepPath,
  field: string,
  evaluate: () => Value,
): { kind: 'decided'; value: Value } | Failed {
  try {
    return { kind: 'decided', value: evaluate() };
  } catch (error) {
    // The arguments of a durable tool's call are data.
    const reason = placeOf(path).name === undefined ? 'invalid_expression' : 'invalid_input';
    return failStep(execution, path, failed(reason, `${field}: ${messageOf(error)}`));
  }
}

/** Lets the run go on past a step that has failed, if the step says so and nothing about it is in doubt. */
export function passOverFailure(
  execution: Execution,
  path: StepPath,
  { onError }: Pick<Step, 'onError'>,
): boolean {
  const { records } = execution;
  const record = records.get(path);
  if (onError !== 'continue' || record?.status !== 'failed' || hasUnknownPart(records, path)) return false;
  execution.record(path, { ...record, details: { ...record.details, isPassedOver: true } });
  return true;
}
