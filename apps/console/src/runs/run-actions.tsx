import type { Run, Task } from '@tickwright/core';
import type { VNode } from 'preact';
import { call } from '../api/call.ts';
import type { Write } from '../api/write.ts';
import { inWords, parseJson } from '../format.ts';
import { Action, Meanwhile } from '../parts/action.tsx';
import { statusOfRun } from './reasons.ts';

const CHOICES = { skip: 'Skip the step', retry: 'Retry the step' };

export function RunActions({ run, task }: { run: Run; task?: Task }): VNode | null {
  const { id, status } = run;
  if (run.completedAt === null) {
    return (
      <Action
        key="cancel"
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
  return (
    <Action
      key="resume"
      label="Resume run"
      tone="primary"
      question={run.outcomeUnknown && 'Did the step take effect?'}
      choices={CHOICES}
      perform={(write, { choice }) =>
        write('POST /v1/runs/:id/resume', id, { unknownOutcome: choice as keyof typeof CHOICES }).then(
          statusOfRun,
        )
      }
    >
      <p>
        Its outcome is unknown. If it did, skip it. If it did not, retry it: the tool is called again with the
        same idempotency key.
      </p>
    </Action>
  );
}

async function cancel(write: Write, id: string): Promise<string> {
  const { status, completedAt } = await write('POST /v1/runs/:id/cancel', id);
  if (completedAt === null) return 'The run is being cancelled. Its worker has been told to stop.';
  if (status === 'CANCELLED') return 'The run is cancelled.';
  throw new Error(`the run had already ended: ${inWords(status)}`);
}

export const OUTCOMES = { done: 'It took effect', retry: 'Call it again', skip: 'Go on without it' };

export function SettleCall({ run, step, part }: { run: Run; step: number; part?: number }): VNode | null {
  if (run.completedAt === null) return null;
  return (
    <Action
      label="Settle call"
      question="What became of this call?"
      choices={OUTCOMES}
      perform={(write, { choice, output }) =>
        write('POST /v1/runs/:id/settle', run.id, {
          step,
          part,
          outcome: choice as keyof typeof OUTCOMES,
          output: choice === 'done' && output !== undefined ? parseJson(output) : undefined,
        }).then((settled) => `The call is settled. ${statusOfRun(settled)}`)
      }
    >
      <label>
        Its output as JSON, if it took effect (optional)
        <input name="output" autocomplete="off" />
      </label>
    </Action>
  );
}
