import {
  REPEATING_OPTIONS,
  type ScheduleFields,
  type TickwrightError,
  fieldError,
  quote,
  scheduleSchema,
  withLocalOffset,
} from '@tickwright/core';
import { z } from 'zod';
import { zoneName } from './binding.ts';

const { cron, every, except, maxRuns, jitter } = scheduleSchema.shape;

export const LOCAL_TIME = 'a local time such as "2030-01-31T07:00"';

/** One flat object: some model APIs refuse `oneOf`. */
export const scheduleInput = z.strictObject({
  type: z
    .enum(['cron', 'every', 'rrule', 'once'])
    .describe(
      '"cron" repeats at times of day; "every" at a fixed interval; "rrule" on days that cron cannot name; "once" runs one time',
    ),
  cron_expression: cron.describe(
    'For "cron": five fields (minute hour day-of-month month weekday) in the local time of timezone, or a list of them. ' +
      'Weekdays at 07:00 is "0 7 * * 1-5"; 09:00 and 17:30 is ["0 9 * * *", "30 17 * * *"]',
  ),
  every: every.describe(
    'For "every": such as "30s", "90m" or "14d". The first run is at startAt, or else one interval from now',
  ),
  rrule: z
    .string()
    .optional()
    .describe(
      'For "rrule": an RFC 5545 rule, daily or coarser. ' +
        'The first Monday at 09:00 is "FREQ=MONTHLY;BYDAY=1MO;BYHOUR=9;BYMINUTE=0"; ' +
        'the last business day is "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;BYHOUR=9;BYMINUTE=0"; ' +
        'every other Tuesday is "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;BYHOUR=9;BYMINUTE=0"',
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
  except: except.describe('Unless "once": local dates with no run, such as holidays: ["2030-12-25"]'),
  startAt: z.string().optional().describe(`Unless "once": no run before this, ${LOCAL_TIME}`),
  endAt: z.string().optional().describe(`Unless "once": no run after this, ${LOCAL_TIME}`),
  maxRuns: maxRuns.describe('Unless "once": finish after this many runs'),
  jitter: jitter.describe('Unless "once": start up to this long after each tick, such as "5m"'),
});

export type ToolSchedule = z.output<typeof scheduleInput>;
type ScheduleType = ToolSchedule['type'];

/** The field that each type needs, and what it takes. */
const MAIN_FIELDS = {
  cron: ['cron_expression', 'such as "0 7 * * *"'],
  every: ['every', 'such as "90m"'],
  rrule: ['rrule', 'such as "FREQ=MONTHLY;BYDAY=1MO;BYHOUR=9"'],
  once: ['at', `${LOCAL_TIME}, or a delay ("90m")`],
} as const;
const TYPES = Object.keys(MAIN_FIELDS) as ScheduleType[];

function typesIn(given: Partial<ToolSchedule>): ScheduleType[] {
  return TYPES.filter((type) => given[MAIN_FIELDS[type][0]] !== undefined);
}

export function typeOf(schedule: ScheduleFields): ScheduleType {
  return typesIn(schedule)[0] ?? 'cron';
}

/** The advice on another program's expression, with each schedule in it whole, as the model would write it. */
export function adviceInToolTerms(message: string, given: Partial<ToolSchedule> = {}): string {
  return message.replace(/(?<=write )\{"[^{}]*\}/g, (json) => {
    const schedule = JSON.parse(json) as ScheduleFields;
    const { cron: cron_expression, ...rest } = schedule;
    const type = typeOf(schedule);
    return JSON.stringify({ ...(type !== 'once' && given), type, cron_expression, ...rest });
  });
}

/** The schedule as the API takes it, and the zone that it was read in. An update may leave the main field out. */
export function readSchedule(
  given: ToolSchedule,
  fallbackZone: string | undefined,
  storedType?: ScheduleType,
): { schedule: ScheduleFields; zone: string | undefined } {
  const { type, cron_expression, at, timezone, startAt, endAt, ...rest } = given;
  const other = typesIn(given).find((each) => each !== type);
  if (other) throw refuse(MAIN_FIELDS[other][0], `belongs to type "${other}"; remove it, or change the type`);
  const stray = REPEATING_OPTIONS.find((field) => field !== 'timezone' && given[field] !== undefined);
  if (type === 'once' && stray)
    throw refuse(stray, 'belongs to type "cron", "every" or "rrule"; remove it, or change the type');

  const zone = timezone === undefined ? fallbackZone : zoneName(timezone, 'schedule.timezone');
  const [main, example] = MAIN_FIELDS[type];
  if (given[main] === undefined && (type === 'once' || type !== storedType))
    throw refuse(main, `is required for type "${type}"${type === 'once' ? ':' : ','} ${example}`);
  const instant = (field: string, text: string | undefined): string | undefined =>
    text && withOffset(text, zone, `schedule.${field}`);
  if (type === 'once') return { schedule: { at: instant('at', at) }, zone };
  const bounds = { startAt: instant('startAt', startAt), endAt: instant('endAt', endAt) };
  return { schedule: { cron: cron_expression, timezone: zone, ...bounds, ...rest }, zone };
}

/** The part of a schedule that an update names. The type and its main field may be left to the stored schedule. */
export function readScheduleChange(
  given: Partial<ToolSchedule>,
  stored: ScheduleFields | undefined,
  fallbackZone: string | undefined,
): ReturnType<typeof readSchedule> {
  // Like a one-off, a task with no schedule has nothing that a repeating one could keep.
  const storedType = stored ? typeOf(stored) : 'once';
  const type = given.type ?? typesIn(given).at(-1) ?? storedType;
  const { schedule, zone } = readSchedule({ ...given, type }, fallbackZone, storedType);
  // Sending a kept value back would undo a change that another caller made meanwhile.
  const timezone = given.timezone === undefined && storedType !== 'once' ? undefined : schedule.timezone;
  return { schedule: { ...schedule, timezone }, zone };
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
  return withLocalOffset(local, zone);
}
