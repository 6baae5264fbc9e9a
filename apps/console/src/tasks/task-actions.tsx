import type { Task } from '@tickwright/core';
import type { VNode } from 'preact';
import { Action, ReasonField } from '../parts/action.tsx';
import { RunTask } from '../runs/start-run.tsx';
import { Backfill } from './backfill.tsx';
import { EditSchedule } from './edit-schedule.tsx';

export function TaskActions({ task }: { task: Task }): VNode | null {
  const { id, name, status, schedule } = task;
  if (status === 'cancelled') return null;
  return (
    <>
      <RunTask task={task} />
      <EditSchedule task={task} />
      {status === 'active' && (
        <Action
          label="Pause"
          question="Pause this task?"
          perform={(write, { reason, until }) =>
            write('POST /v1/tasks/:id/pause', id, {
              reason,
              until: until ? new Date(until).toISOString() : undefined,
            }).then(statusOfTask)
          }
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
          perform={(write) => write('POST /v1/tasks/:id/resume', id).then(statusOfTask)}
        />
      )}
      {schedule && !schedule.at && <Backfill taskId={id} />}
      <Action
        label="Cancel task"
        tone="danger"
        question="Cancel this task for good?"
        perform={(write) => write('DELETE /v1/tasks/:id', id).then(statusOfTask)}
      >
        <p>
          <strong>{name}</strong> will never run again, and its open runs stop. Its history stays.
        </p>
      </Action>
    </>
  );
}

function statusOfTask({ status }: Task): string {
  return `The task is ${status}.`;
}

function statusOfOwner({ paused }: { paused?: unknown }): string {
  return `The owner is ${paused ? 'paused' : 'active'}.`;
}

export function OwnerAction({ owner, isPaused }: { owner: string; isPaused: boolean }): VNode {
  return isPaused ? (
    <Action
      label="Resume owner"
      perform={(write) => write('POST /v1/owners/:owner/resume', owner).then(statusOfOwner)}
    />
  ) : (
    <Action
      label="Pause owner"
      question="Pause this owner?"
      perform={(write, { reason }) =>
        write('POST /v1/owners/:owner/pause', owner, { reason }).then(statusOfOwner)
      }
    >
      <p>
        Every tick of every task of <strong>{owner}</strong> is skipped until you resume it.
      </p>
      <ReasonField />
    </Action>
  );
}
