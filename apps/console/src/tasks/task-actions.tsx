import type { Task } from '@tickwright/core';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { Action, type Answers, ReasonField } from '../parts/action.tsx';
import { paths } from '../paths.ts';

export function TaskActions({ task: { id, name, status, schedule } }: { task: Task }): VNode | null {
  const { route } = useLocation();
  if (status === 'cancelled') return null;
  const backfill = async ({ from = '', to = '' }: Answers): Promise<unknown> =>
    call('POST /v1/tasks/:id/backfill', id, {
      from: new Date(from).toISOString(),
      to: new Date(to).toISOString(),
    });
  return (
    <>
      <Action
        label="Run now"
        tone="primary"
        perform={async () => route(paths.run((await call('POST /v1/tasks/:id/run', id)).id))}
        done="The run is queued."
      />
      {status === 'active' && (
        <Action
          label="Pause"
          question="Pause this task?"
          perform={async ({ reason, until }) =>
            call('POST /v1/tasks/:id/pause', id, {
              reason,
              until: until ? new Date(until).toISOString() : undefined,
            })
          }
          done="The task is paused."
        >
          <p>Ticks and events that come while it is paused will not run later.</p>
          <ReasonField />
          <label>
            Resume by itself at (optional, in your own zone) <input name="until" type="datetime-local" />
          </label>
        </Action>
      )}
      {status === 'paused' && (
        <Action
          label="Resume"
          perform={() => call('POST /v1/tasks/:id/resume', id)}
          done="The task is active."
        />
      )}
      {schedule && !schedule.at && (
        <Action label="Backfill" question="Run past ticks?" perform={backfill} done="The runs are queued.">
          <p>
            Each tick in this range gets a run, even one that has already run. Times are in your own zone.
          </p>
          <label>
            From <input name="from" type="datetime-local" required />
          </label>
          <label>
            To <input name="to" type="datetime-local" required />
          </label>
        </Action>
      )}
      <Action
        label="Cancel task"
        tone="danger"
        question="Cancel this task for good?"
        perform={() => call('DELETE /v1/tasks/:id', id)}
        done="The task is cancelled."
      >
        <p>
          <strong>{name}</strong> will never run again, and its open runs stop. Its history stays.
        </p>
      </Action>
    </>
  );
}

export function OwnerAction({ owner, isPaused }: { owner: string; isPaused: boolean }): VNode {
  return isPaused ? (
    <Action
      label="Resume owner"
      perform={() => call('POST /v1/owners/:owner/resume', owner)}
      done="The owner is active."
    />
  ) : (
    <Action
      label="Pause owner"
      question="Pause this owner?"
      perform={({ reason }) => call('POST /v1/owners/:owner/pause', owner, { reason })}
      done="The owner is paused."
    >
      <p>
        Every tick of every task of <strong>{owner}</strong> is skipped until you resume it.
      </p>
      <ReasonField />
    </Action>
  );
}
