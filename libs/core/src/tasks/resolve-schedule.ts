import { type Cron, parseCron } from '../cron/index.ts';
import { type TickwrightError, fieldError, quote } from '../errors.ts';
import { parseInput } from '../input/parse-input.ts';
import {
  durationSchema,
  epochFault,
  formatDuration,
  instantSchema,
  readDuration,
  toInstant,
  toMillis,
} from '../input/time.ts';
import { type CronSchedule, type Schedule, nextTick } from './schedule.ts';
import type { ScheduleInput, TaskDefaults } from './task-schema.ts';

const CRON_FIELDS = { cron: 'schedule.cron', timezone: 'schedule.timezone' };
const CRON_ONLY = ['timezone', 'startAt', 'endAt', 'maxRuns', 'jitter'] as const;

/** Checks a caller's schedule, applies the runtime's defaults, and gives the form to store. */
export function resolveSchedule(
  input: ScheduleInput,
  defaults: TaskDefaults | undefined,
  now: number,
): Schedule {
  const { cron, at } = input;
  if (at === undefined) {
    if (cron === undefined)
      throw refuse('cron', 'is required, such as "0 9 * * *"; for a single run give at instead');
    return resolveRecurring(cron, input, defaults, now);
  }
  if (cron !== undefined)
    throw refuse('at', 'cannot stand beside cron; keep at for a single run, or cron to repeat');
  const stray = CRON_ONLY.find((field) => input[field] !== undefined);
  if (stray) {
    const hint = stray === 'timezone' ? ' and put the offset in the instant' : '';
    throw refuse(stray, `only applies to cron, and this schedule has at; remove it${hint}`);
  }
  return { at: toInstant(readAt(at, now)) };
}

function refuse(field: keyof ScheduleInput, message: string): TickwrightError {
  return fieldError('invalid_request', `schedule.${field}`, message);
}

export function readAt(at: string, now: number, path = ['schedule', 'at']): number {
  const refuseAt = (message: string): TickwrightError =>
    fieldError('invalid_request', path.join('.'), message);
  const text = at.trim();
  if (text.toLowerCase() === 'now') return now;
  const epoch = epochFault(text);
  if (epoch) throw refuseAt(epoch);
  // The duration's own check explains a bare number and the limit.
  if (readDuration(text) !== undefined || /^\d+$/.test(text)) {
    return now + toMillis(parseInput(durationSchema, text, path));
  }
  const instant = instantSchema.safeParse(text);
  if (!instant.success) {
    throw refuseAt(
      `${quote(at)} is not a time; write an instant with an offset ("2030-01-31T07:00:00+09:00"), ` +
        'a duration from now ("90s", "2d") or "now"',
    );
  }
  const millis = Date.parse(instant.data);
  if (millis >= now) return millis;
  throw refuseAt(`${quote(at)} is in the past (it is ${toInstant(now)}); give a later time, or "now"`);
}

function resolveRecurring(
  expression: string,
  input: ScheduleInput,
  defaults: TaskDefaults | undefined,
  now: number,
): CronSchedule {
  const cron = parseCron(expression, input.timezone ?? defaults?.timezone, CRON_FIELDS);
  const schedule: CronSchedule = { cron: expression, timezone: cron.timezone };
  const start = input.startAt === undefined ? undefined : Date.parse(input.startAt);
  if (start !== undefined) schedule.startAt = toInstant(start);
  if (input.endAt !== undefined) schedule.endAt = checkedEnd(schedule, Date.parse(input.endAt), now);
  if (input.maxRuns !== undefined) schedule.maxRuns = input.maxRuns;
  const jitter = fittedJitter(cron, input.jitter, defaults?.jitter, Math.max(now, start ?? now));
  if (jitter !== undefined) schedule.jitter = jitter;
  return schedule;
}

function checkedEnd(endless: CronSchedule, end: number, now: number): string {
  if (endless.startAt !== undefined && end <= Date.parse(endless.startAt)) {
    throw refuse('endAt', `must be after startAt (${endless.startAt})`);
  }
  const first = nextTick(endless, now) ?? end;
  if (first <= end) return toInstant(end);
  throw refuse(
    'endAt',
    `comes before the first tick (${toInstant(first)}), so the task would never run; move it later, or clear it`,
  );
}

function fittedJitter(
  cron: Cron,
  own: string | undefined,
  fallback: string | undefined,
  from: number,
): string | undefined {
  const jitter = own ?? fallback;
  if (jitter === undefined) return undefined;
  const gap = cron.smallestGap(from);
  if (toMillis(jitter) < gap) return jitter;
  // Half, so that a delayed run still has time to end before the next tick.
  if (own === undefined) return formatDuration(gap / 2);
  throw refuse(
    'jitter',
    `${quote(own)} must be shorter than the smallest gap between ticks, which is ${formatDuration(gap)}`,
  );
}
