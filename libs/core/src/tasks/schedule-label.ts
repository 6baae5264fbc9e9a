import type { ScheduleInput } from './task-schema.ts';

/** A schedule as short as a cell of a table needs it. It is apart from `Ticks`, so that a list loads no parser. */
export function labelOf(schedule: ScheduleInput, showInstant: (instant: string) => string = String): string {
  const { cron = [], every, rrule, timezone, at } = schedule;
  if (at !== undefined) return `once at ${showInstant(at)}`;
  return `${every === undefined ? (rrule ?? [cron].flat().join('; ')) : `every ${every}`} ${timezone}`;
}
