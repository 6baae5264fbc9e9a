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
  /** The due ticks that have no answer yet, those of a pause included. */
  owed?: TickSpan;
  nextDue?: number;
  once?: Idempotency;
}

export type Refusal = { refused: 'stale' | 'key_taken' } | { refused: 'quota'; quota: number };

export function changeTo({ id, record, definition }: StoredTask, now: number, once?: Idempotency): Change {
  const { status, revision, watermark } = record;
  const isLive = status === 'active' || status === 'paused';
  return {
    task: id,
    revision,
    watermark,
    owed: isLive ? dueTicks(definition.schedule, watermark, now) : undefined,
    nextDue: isLive ? nextTick(definition.schedule, Math.max(now, watermark)) : undefined,
    once,
  };
}
