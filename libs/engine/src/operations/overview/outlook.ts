import { planTicks } from '@tickwright/core';
import { type Overrides, type StoredTask, scheduleOf } from '@tickwright/state';
import type { Store } from '../../store/store.ts';

/** Which of a schedule's coming ticks will run, if nobody changes anything: the first `most` that follow `after`. */
export interface Outlook {
  after: number;
  most: number;
}

export function outlookOf(store: Store, task: StoredTask, owner: Overrides): Outlook {
  const { status, paused, watermark, maxRuns = Infinity, scheduledRuns = 0 } = task.record;
  const now = store.now();
  const activeFrom = status === 'active' ? 0 : paused?.until;
  if (activeFrom === undefined || owner.paused || !scheduleOf(task)) return { after: now, most: 0 };
  const answered = Math.max(watermark, activeFrom - 1);
  // The overdue ticks that will be caught up use some of `maxRuns`.
  const overdue =
    maxRuns < Infinity
      ? planTicks(task.definition, { watermark: answered, upTo: now, now, scheduledRuns }, store.settings)
      : undefined;
  return { after: Math.max(answered, now), most: maxRuns - scheduledRuns - (overdue?.ticks.length ?? 0) };
}
