import type { EnvelopeStatus, Run, RunStatus, StepStatus, TaskStatus } from '@tickwright/core';
import type { VNode } from 'preact';
import { inWords } from '../format.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'idle';
type Status = RunStatus | StepStatus | TaskStatus | EnvelopeStatus;

export const TONES: Record<Status, Tone> = {
  QUEUED: 'busy',
  RUNNING: 'busy',
  WAITING: 'busy',
  SUCCESS: 'good',
  PARTIAL: 'bad',
  FAILURE: 'bad',
  CANCELLED: 'idle',
  SKIPPED: 'warn',
  MISSED: 'warn',

  running: 'busy',
  waiting: 'busy',
  done: 'good',
  skipped: 'idle',
  failed: 'bad',
  unknown: 'warn',

  active: 'good',
  paused: 'warn',
  finished: 'idle',
  cancelled: 'idle',

  pending: 'busy',
  firing: 'busy',
  fired: 'good',
  dropped: 'warn',
  replaced: 'idle',
};

interface Props extends Pick<Run, 'count' | 'outcomeUnknown' | 'workerLost'> {
  status: Status;
}

export function Badge({ status, count = 1, outcomeUnknown, workerLost }: Props): VNode {
  return (
    <span class="badges">
      <span class={`badge ${workerLost ? 'bad' : TONES[status]}`}>
        {workerLost ? 'No worker' : inWords(status)}
        {count > 1 && ` ×${count.toLocaleString()}`}
      </span>
      {outcomeUnknown && <span class="badge warn">Outcome unknown</span>}
    </span>
  );
}

/** A success with a call in doubt is not plain good news. */
export function toneOf({ status, outcomeUnknown }: Pick<Run, 'status' | 'outcomeUnknown'>): Tone {
  return status === 'SUCCESS' && outcomeUnknown ? 'warn' : TONES[status];
}
