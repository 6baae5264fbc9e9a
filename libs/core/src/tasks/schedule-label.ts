import type { ScheduleFields, Task } from './task-schema.ts';

/** A schedule as short as a cell of a table needs it. It is apart from `Ticks`, so that a list loads no parser. */
export function labelOf(schedule: ScheduleFields, showInstant: (instant: string) => string = String): string {
  const { cron = [], every, rrule, timezone, at } = schedule;
  if (at !== undefined) return `once at ${showInstant(at)}`;
  return `${every === undefined ? (rrule ?? [cron].flat().join('; ')) : `every ${every}`} ${timezone}`;
}

/** What starts a task, as briefly. */
export function startLabelOf(
  { schedule, on }: Pick<Task, 'schedule' | 'on'>,
  showInstant?: (instant: string) => string,
): string {
  const excepted = schedule?.except?.length;
  const but = excepted ? `, except ${excepted} ${excepted === 1 ? 'date' : 'dates'}` : '';
  const labels = [schedule && labelOf(schedule, showInstant) + but, on && `on ${on.eventType}`];
  return labels.filter(Boolean).join(', and ') || 'when asked';
}
