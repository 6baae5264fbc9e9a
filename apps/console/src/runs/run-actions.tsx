import type { Run, StepOutline, Task } from '@tickwright/core';
import type { VNode } from 'preact';
import { call } from '../api/call.ts';
import type { Write } from '../api/write.ts';
import { inWords, parseJson } from '../format.ts';
import { Action, Meanwhile } from '../parts/action.tsx';
import { type Place, addressOf } from './places.ts';
import { statusOfRun } from './reasons.ts';
import { CallList, ResumeRun } from './resume-run.tsx';

export function RunActions({
  run,
  task,
  outline,
  isAnswered,
}: {
  run: Run;
  task?: Task;
  outline: StepOutline[];
  isAnswered: boolean;
}): VNode | null {
  const { id, status } = run;
  if (run.completedAt === null) {
    return (
      <Action
        label="Cancel run"
        tone="danger"
        question="Cancel this run?"
        perform={(write) => cancel(write, id)}
      >
        <p>
          It cannot be resumed, and a step under way may still take effect.
          {task && ' The task keeps its schedule.'}
        </p>
        <Meanwhile
          follow={{ runId: id }}
          check={async () => {
            const now = await call('GET /v1/runs/:id', id);
            return now.completedAt === null ? undefined : statusOfRun(now);
          }}
        />
      </Action>
    );
  }
  if ((status !== 'FAILURE' && status !== 'PARTIAL') || task?.status === 'cancelled') return null;
  return <ResumeRun run={run} outline={outline} isAnswered={isAnswered} />;
}

async function cancel(write: Write, id: string): Promise<string> {
  const { status, completedAt } = await write('POST /v1/runs/:id/cancel', id);
  if (completedAt === null) return 'The run is being cancelled. Its worker has been told to stop.';
  if (status === 'CANCELLED') return 'The run is cancelled.';
  throw new Error(`the run had already ended: ${inWords(status)}`);
}

export const OUTCOMES = { done: 'It took effect', retry: 'Call it again', skip: 'Go on without it' };

/** A cancelled run cannot go on. */
const OUTCOMES_WITHOUT_RETRY = { done: OUTCOMES.done, skip: 'It did not' };

export function SettleCall({ run, place }: { run: Run; place: Place }): VNode | null {
  if (run.completedAt === null) return null;
  return (
    <Action
      label="Settle call"
      question="What became of this call?"
      choices={run.status === 'CANCELLED' ? OUTCOMES_WITHOUT_RETRY : OUTCOMES}
      perform={(write, { choice, output }) =>
        write('POST /v1/runs/:id/settle', run.id, {
          ...addressOf(place),
          outcome: choice as keyof typeof OUTCOMES,
          output: choice === 'done' && output !== undefined ? parseJson(output) : undefined,
        }).then((settled) => `The call is settled. ${statusOfRun(settled)}`)
      }
    >
      <CallList calls={[place]} />
      <label>
        Its output as JSON, if {place.record.childId ? 'its child cannot go on' : 'it took effect'} (optional)
        <input name="output" autocomplete="off" />
      </label>
    </Action>
  );
}
