import {
  DAY,
  MINUTE,
  type ScheduleInput,
  type TickwrightError,
  fieldError,
  formatLocal,
  parseCron,
  quote,
  scheduleSchema,
  ticksOf,
} from '@tickwright/core';
import { z } from 'zod';
import { zoneName } from './binding.ts';

const { maxRuns, jitter } = scheduleSchema.shape;

export const LOCAL_TIME = 'a local time such as "2030-01-31T07:00"';

/** One flat object: some model APIs refuse `oneOf`. */
export const scheduleInput = z.strictObject({
  type: z.enum(['cron', 'once']).describe('"cron" repeats; "once" runs one time'),
  cron_expression: z
    .string()
    .optional()
    .describe(
      'For "cron": five fields (minute hour day-of-month month weekday) in the local time of timezone. Weekdays at 07:00 is "0 7 * * 1-5"',
    ),
  at: z
    .string()
    .optional()
    .describe(
      `For "once": ${LOCAL_TIME}, an instant with an offset, a delay from now such as "90m" or "2d", or "now"`,
    ),
  timezone: z
    .string()
    .optional()
    .describe('The IANA zone that the user means, such as "Asia/Seoul". Never convert a time to UTC'),
  startAt: z.string().optional().describe(`For "cron": no run before this, ${LOCAL_TIME}`),
  endAt: z.string().optional().describe(`For "cron": no run after this, ${LOCAL_TIME}`),
  maxRuns: maxRuns.describe('For "cron": finish after this many runs'),
  jitter: jitter.describe('For "cron": start up to this long after each tick, such as "5m"'),
});

type ToolSchedule = z.output<typeof scheduleInput>;

const FIELDS_OF_TYPE = {
  cron: ['cron_expression', 'startAt', 'endAt', 'maxRuns', 'jitter'],
  once: ['at'],
} as const;

/** The schedule as the API takes it, and the zone that it was read in. */
export function readSchedule(
  given: ToolSchedule,
  fallbackZone: string | undefined,
): { schedule: ScheduleInput; zone: string | undefined } {
  const { type, cron_expression: cron, at, timezone, startAt, endAt, ...limits } = given;
  const otherType = type === 'cron' ? 'once' : 'cron';
  const stray = FIELDS_OF_TYPE[otherType].find((field) => given[field] !== undefined);
  if (stray) throw refuse(stray, `belongs to type "${otherType}"; remove it, or change the type`);

  const zone = timezone === undefined ? fallbackZone : zoneName(timezone, 'schedule.timezone');
  const instant = (field: string, text: string | undefined): string | undefined =>
    text && withOffset(text, zone, `schedule.${field}`);
  if (type === 'once') {
    if (at === undefined)
      throw refuse('at', `is required for type "once": ${LOCAL_TIME}, or a delay ("90m")`);
    return { schedule: { at: instant('at', at) }, zone };
  }
  if (cron === undefined) throw refuse('cron_expression', 'is required for type "cron", such as "0 7 * * *"');
  const bounds = { startAt: instant('startAt', startAt), endAt: instant('endAt', endAt) };
  return { schedule: { cron, timezone: zone, ...bounds, ...limits }, zone };
}

/** The part of a schedule that an update names. The type and the cron may be left to the stored schedule. */
export function readScheduleChange(
  given: Partial<ToolSchedule>,
  stored: ScheduleInput,
  fallbackZone: string | undefined,
): ReturnType<typeof readSchedule> {
  const { repeats } = ticksOf(stored);
  const isRecurring = given.at === undefined && (given.cron_expression !== undefined || repeats);
  const type = given.type ?? (isRecurring ? 'cron' : 'once');
  const cron = type === 'cron' ? (given.cron_expression ?? stored.cron) : given.cron_expression;
  const { schedule, zone } = readSchedule({ ...given, type, cron_expression: cron }, fallbackZone);
  // Sending a kept value back would undo a change that another caller made meanwhile.
  const timezone = given.timezone === undefined && repeats ? undefined : schedule.timezone;
  return { schedule: { ...schedule, cron: given.cron_expression, timezone }, zone };
}

function refuse(field: string, message: string): TickwrightError {
  return fieldError('invalid_request', `schedule.${field}`, message);
}

const WALL_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)?$/i;

/** Gives a local time its offset. Any other text is left for the API to judge. */
export function withOffset(text: string, zone: string | undefined, field: string): string {
  const [, date, clock, seconds = ':00', offset] = WALL_TIME.exec(text.trim()) ?? [];
  if (date === undefined) return text;
  const local = `${date}T${clock}${seconds}`;
  if (offset !== undefined) return local + offset;
  if (!z.iso.datetime().safeParse(`${local}Z`).success) {
    throw fieldError('invalid_request', field, `${quote(text)} is not a date and time that exists`);
  }
  if (zone === undefined) {
    const fix = 'give schedule.timezone, such as "Asia/Seoul", and ask the user if you do not know it';
    throw fieldError('invalid_request', field, `${quote(text)} is a local time in no known zone; ${fix}`);
  }
  // As a cron, the time follows the one rule for skipped and repeated hours.
  const wall = new Date(`${local}Z`);
  const fields = [wall.getUTCMinutes(), wall.getUTCHours(), wall.getUTCDate(), wall.getUTCMonth() + 1, '*'];
  const minute = parseCron(fields.join(' '), zone).next(wall.getTime() - DAY);
  return formatLocal(minute + (wall.getTime() - Math.floor(wall.getTime() / MINUTE) * MINUTE), zone);
}
