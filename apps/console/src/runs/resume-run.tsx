import type { Run, RunStep, StepOutline } from '@tickwright/core';
import type { VNode } from 'preact';
import type { Write } from '../api/write.ts';
import { capitalized, counted } from '../format.ts';
import { Action } from '../parts/action.tsx';
import type { Answers } from '../session.ts';
import { paths } from '../paths.ts';
import { type Place, addressOf, describePlace, itemOf, stepsOf, unknownCalls, wasPassed } from './places.ts';
import { statusOfRun } from './reasons.ts';

const CALLS_LISTED = 5;

/** A resume answers for the unknown calls of the failed step. One that the run went past has to be settled by itself. */
export function ResumeRun({
  run,
  outline,
  isAnswered,
}: {
  run: Run;
  outline: StepOutline[];
  isAnswered: boolean;
}): VNode {
  const steps = stepsOf(run, outline);
  const unknown = isAnswered ? [] : unknownCalls(steps.filter(({ record }) => record.index < run.totalSteps));
  const [passed, blocking] = [unknown.filter(wasPassed), unknown.filter((call) => !wasPassed(call))];
  const failed = steps.find(({ record }) => record.index === run.completedSteps);
  const from = failed ? describePlace(failed) : `step ${run.completedSteps}`;
  const button = { label: 'Resume run', tone: 'primary' } as const;

  const resume = async (write: Write, { choice }: Answers): Promise<string> => {
    const unknownOutcome = choice === 'retry' || choice === 'skip' ? choice : undefined;
    const completedAt = run.completedAt ?? undefined;
    const resumed = await write('POST /v1/runs/:id/resume', run.id, { unknownOutcome, completedAt });
    return `Resumed. ${statusOfRun(resumed)}`;
  };
  const settlePassed = async (write: Write, { choice }: Answers): Promise<string> => {
    if (choice !== 'retry' && choice !== 'skip') return resume(write, {});
    // A retry opens the run, and an open run takes no further settlement.
    const calls = choice === 'retry' ? passed.slice(0, 1) : passed;
    let settled = run;
    for (const call of calls)
      settled = await write('POST /v1/runs/:id/settle', run.id, { ...addressOf(call), outcome: choice });
    const done = choice === 'retry' ? 'The call is made again.' : `Skipped ${counted(calls.length, 'call')}.`;
    return `${done} ${statusOfRun(settled)}`;
  };

  if (blocking.length > 0) {
    const isWholeStep = blocking.every(({ parent, record }) => !parent && !record.childId);
    const noun = blocking.length > 1 ? 'these calls' : isWholeStep ? 'the step' : 'the call';
    return (
      <Action
        {...button}
        question={`Did ${noun} take effect?`}
        choices={{ skip: `Skip ${noun}`, retry: `Retry ${noun}` }}
        perform={resume}
      >
        <CallList calls={blocking} />
        <p>
          If so, skip. If not, retry: the tool is called again with the same idempotency key. Either way the
          run then goes on with the rest of its steps.
        </p>
        {passed.length > 0 && (
          <p>This leaves alone {counted(passed.length, 'unknown call')} that the run went past.</p>
        )}
      </Action>
    );
  }
  if (passed.length === 0) return <Action {...button} perform={resume} />;
  const [all, first] = passed.length > 1 ? ['them all', 'the first'] : ['the call', 'the call'];
  return (
    <Action
      {...button}
      question="Settle what is unknown first?"
      choices={{ skip: `Skip ${all}`, retry: `Retry ${first}`, resume: 'Resume anyway' }}
      perform={settlePassed}
    >
      <p>The run went past {counted(passed.length, 'call')} that may or may not have taken effect:</p>
      <CallList calls={passed} />
      <p>
        <strong>Skip</strong> calls nothing. <strong>Retry</strong> repeats only that call, with the same
        idempotency key. <strong>Resume anyway</strong> leaves it unknown, and goes on from {from}.
      </p>
    </Action>
  );
}

export function CallList({ calls }: { calls: Place[] }): VNode {
  return (
    <ul class="calls">
      {calls.slice(0, CALLS_LISTED).map((call) => (
        <li>
          <strong>{capitalized(describePlace(call))}</strong>
          {itemOf(call) !== undefined && <code class="clamped">{JSON.stringify(itemOf(call))}</code>}
          <p class="muted clamped">{call.record.error}</p>
          <IdempotencyKey record={call.record} />
          {call.record.childId && (
            <p>
              Your answer is for what is still unknown in{' '}
              <a href={paths.run(call.record.childId)} target="_blank">
                its child
              </a>
              , which then goes on and gives this call its output. A child that was cancelled by itself goes
              on only for a retry.
            </p>
          )}
        </li>
      ))}
      {calls.length > CALLS_LISTED && <li>and {(calls.length - CALLS_LISTED).toLocaleString()} more</li>}
    </ul>
  );
}

export function IdempotencyKey({ record: { idempotencyKey } }: { record: RunStep }): VNode | null {
  if (!idempotencyKey) return null;
  return (
    <p class="muted">
      Idempotency key <code>{idempotencyKey}</code>
    </p>
  );
}
