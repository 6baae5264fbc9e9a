import { formatLocal } from '../cron/index.ts';
import { toInstant } from '../input/time.ts';
import type { CronPreview } from './preview-schema.ts';
import { resolveSchedule } from './resolve-schedule.ts';
import { ticksOf } from './schedule.ts';
import type { ScheduleFields } from './task-schema.ts';

/** A schedule's words and first fires, as if it were registered at `after`. */
export function previewCron(
  { after, count, ...input }: ScheduleFields & { after: number; count: number },
  minInterval?: number,
): CronPreview {
  const schedule = resolveSchedule(input, undefined, after, { prefix: '', minInterval, mayHaveEnded: true });
  const ticks = ticksOf(schedule);
  const timezone = 'at' in schedule ? 'UTC' : schedule.timezone;
  const fires: number[] = [];
  while (fires.length < Math.min(count, ticks.maxRuns ?? count)) {
    const fire = ticks.next(fires.at(-1) ?? (ticks.repeats ? after : after - 1));
    if (fire === undefined) break;
    fires.push(fire);
  }
  return {
    ...schedule,
    timezone,
    description: ticks.describe(),
    fires: fires.map(toInstant),
    localFires: fires.map((each) => formatLocal(each, timezone)),
  };
}
