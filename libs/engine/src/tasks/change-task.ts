import { type TickSpan, dueTicks, nextTick } from '@tickwright/core';
import { defineScript } from '../store/script.ts';
import type { Idempotency } from '../store/store.ts';
import type { StoredTask } from './task-record.ts';

/** Uses up the Idempotency-Key of a request with nothing to do. A repeat gets the first request's result. */
export const rememberScript = defineScript<object, string>('remember');

/** What a script needs to apply a change only if the task is still as it was read. */
export interface Change {
  task: string;
  revision: number;
  watermark: number;
  /** The due ticks that have no answer yet. */
  owed?: TickSpan;
  nextDue?: number;
  once?: Idempotency;
}

export type Refusal = { refused: 'stale' | 'key_taken' } | { refused: 'quota'; quota: number };

export function changeTo({ id, record, definition }: StoredTask, now: number, once?: Idempotency): Change {
  const { status, revision, watermark, paused } = record;
  const isActive = status === 'active';
  // A pause for failures happens in a script, which cannot work out ticks; it leaves them to the next change.
  const owedUntil = isActive ? now : (paused?.at ?? watermark);
  return {
    task: id,
    revision,
    watermark,
    owed: dueTicks(definition.schedule, watermark, owedUntil),
    nextDue: isActive ? nextTick(definition.schedule, Math.max(now, watermark)) : undefined,
    once,
  };
}
