import type { EnvelopeStatus, RunStatus, StepStatus, TaskStatus } from '@tickwright/core';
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

export function Badge({ status, count = 1 }: { status: Status; count?: number }): VNode {
  return (
    <span class={`badge ${TONES[status]}`}>
      {inWords(status)}
      {count > 1 && ` ×${count.toLocaleString()}`}
    </span>
  );
}
