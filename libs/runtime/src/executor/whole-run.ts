import { type Routine, type RoutineBody, toInstant, toMillis } from '@tickwright/core';
import { countCompleted, execute } from './execute.ts';
import type { Execution, RunSpec } from './execution.ts';
import { type Failed, type Outcome, type Parked, failed } from './outcomes.ts';
import { failureIn } from './outputs.ts';
import { completeStep } from './settle-step.ts';
import { FAILURE_PATH } from './step-path.ts';

// What applies to a run as a whole: its `runTimeout`, and the steps that follow its failure.

type FailureFields = Pick<RoutineBody, 'onFailure' | 'runTimeout'>;

/** A task adds to its named routine: its `onFailure` comes second, and the shorter `runTimeout` counts. */
export function withFailureFields(
  run: RunSpec,
  body: FailureFields,
  task: FailureFields,
  since: number,
): RunSpec {
  if (!(body.onFailure ?? body.runTimeout ?? task.onFailure ?? task.runTimeout)) return run;
  const onFailure: Routine = [body, task].flatMap((each) => each.onFailure ?? []);
  const timeouts = [body, task].flatMap(({ runTimeout }) => (runTimeout ? toMillis(runTimeout) : []));
  return {
    ...run,
    routine: [...run.routine, ...onFailure],
    firstOnFailure: onFailure.length > 0 ? run.routine.length : undefined,
    deadline: timeouts.length > 0 ? since + Math.min(...timeouts) : undefined,
  };
}

/** `refusal` fails the run before its next step. */
export function executeRun(execution: Execution, refusal?: Failed): Outcome | Promise<Outcome> {
  const { firstOnFailure, deadline } = execution.run;
  if (firstOnFailure !== undefined) return executeWithOnFailure(execution, firstOnFailure, refusal);
  return refusal ?? (deadline === undefined ? execute(execution) : executeUntil(execution, deadline));
}

async function executeWithOnFailure(
  execution: Execution,
  firstOnFailure: number,
  refusal?: Failed,
): Promise<Outcome> {
  const { run, records } = execution;
  const earlier = failureIn(records)?.failure;
  const outcome = earlier
    ? failed(earlier.reason, earlier.error)
    : (refusal ??
      (await (run.deadline === undefined ? execute(execution) : executeUntil(execution, run.deadline))));
  if (outcome.kind !== 'failed' || (earlier && refusal)) return outcome;
  if (!earlier) {
    const index = countCompleted(records);
    const failure = { step: run.routine[index]?.id ?? index, reason: outcome.reason, error: outcome.error };
    completeStep(execution, FAILURE_PATH, { output: JSON.stringify({ failure, firstOnFailure }) });
  }
  // After a timeout this execution may call nothing more, so it hands the run back.
  const handled = execution.halt() ?? (await execute(execution, firstOnFailure, run.routine.length));
  return handled.kind === 'done' || handled.kind === 'failed' ? outcome : handled;
}

function timedOut(deadline: number): Failed {
  return failed(
    'run_timeout',
    `the run was still open at ${toInstant(deadline)}, when its runTimeout was up`,
  );
}

async function executeUntil(execution: Execution, deadline: number): Promise<Outcome> {
  const { host, run, records } = execution;
  const hasStepsLeft = countCompleted(records) < (run.firstOnFailure ?? run.routine.length);
  if (hasStepsLeft && deadline <= host.now()) return timedOut(deadline);
  const stopTimer = host.startTimer(Math.max(0, deadline - host.now()), () =>
    execution.interrupt('timed out'),
  );
  const outcome = await execute(execution).finally(stopTimer);
  if (outcome.kind !== 'parked' && outcome.kind !== 'failed') return outcome;
  if (execution.interruption === 'timed out') return timedOut(deadline);
  return outcome.kind === 'parked' ? wakeBy(outcome, deadline) : outcome;
}

function wakeBy(parked: Parked, deadline: number): Parked {
  return { ...parked, until: Math.min(parked.until, deadline) };
}

/** For a run that may execute nothing yet. Its `onFailure` has to wait too. */
export function waitToExecute({ run, host }: Execution, parked: Parked): Outcome {
  const { deadline, firstOnFailure } = run;
  if (deadline === undefined || firstOnFailure !== undefined) return parked;
  return deadline > host.now() ? wakeBy(parked, deadline) : timedOut(deadline);
}
