import { listOf } from '../cron/describe.ts';
import { LONGEST_EXPRESSION } from '../cron/expression.ts';
import { formatLocal, instantOfLocal } from '../cron/local-time.ts';
import { MACROS } from '../cron/other-dialects.ts';
import { Refusal } from '../cron/refusal.ts';
import { dayOf, readZone } from '../cron/zone.ts';
import { quote } from '../errors.ts';
import { DAY, instantSchema, readDuration } from '../input/time.ts';
import { type ScheduleFields, scheduleSchema } from '../tasks/task-schema.ts';
import { DIALECTS, EVENTBRIDGE, KUBERNETES, readIn } from './read-dialects.ts';
import { translate } from './translate.ts';

/** One way to understand an expression. `schedule` throws a `Refusal` if we have none like it. */
interface Meaning {
  name: string;
  schedule(): ScheduleFields;
}

interface Setting {
  timezone: string;
  now: number;
}

/** `?`, `#`, `L`, `W`, or a step that is larger than any field. */
const FOREIGN_ITEM = /\?|#|(?<!JU)L\b|[\dL]W|\/(?:6[1-9]|[7-9]\d|\d{3})/;

const EVERY_HOUR = `BYHOUR=${Array.from({ length: 24 }, (_, hour) => hour).join()};`;

/** Seconds, minutes, hours and days, by their place among six fields. */
const STEP_UNITS = [
  { unit: 's', size: 60 },
  { unit: 'm', size: 60 },
  { unit: 'h', size: 24 },
  { unit: 'd', size: 31 },
];

/**
 * The refusal of an expression from another program, with the schedule that fires alike for each way to read it.
 * Undefined where the five-field parser's own refusal says it all. `faultOf` gives the reason to refuse a schedule.
 */
export function adviseOn(
  expression: string,
  setting: Setting,
  hasRewrite: boolean,
  faultOf: (schedule: ScheduleFields) => string | undefined,
): string | undefined {
  if (expression.length > LONGEST_EXPRESSION) return undefined;
  const text = expression.trim().replace(/\s+/g, ' ');
  const namesByAdvice = new Map<string, string[]>();
  for (const meaning of meaningsOf(text, setting.timezone, hasRewrite)) {
    const advice = adviceFor(meaning, setting, faultOf);
    namesByAdvice.set(advice, [...(namesByAdvice.get(advice) ?? []), meaning.name]);
  }
  if (namesByAdvice.size === 0) return undefined;
  const readings = [...namesByAdvice].map(([advice, names]) => `as in ${listOf(names)}, ${advice}`);
  return `${quote(text)} is not five-field cron; ${readings.join('; ')}`;
}

/** A cron that covers every hour fires in both passes of one that is repeated, and a rule only in the first. */
function lacksRepeatedHour(schedule: ScheduleFields, { timezone, now }: Setting): boolean {
  if (!schedule.rrule?.includes(EVERY_HOUR)) return false;
  const zone = readZone(schedule.timezone ?? timezone);
  return Array.from({ length: 366 }, (_, day) => dayOf(now) + day).some((day) => zone.changeOn(day));
}

function adviceFor(
  meaning: Meaning,
  setting: Setting,
  faultOf: (schedule: ScheduleFields) => string | undefined,
): string {
  try {
    const schedule = meaning.schedule();
    const fault = scheduleSchema.safeParse(schedule).error?.issues[0]?.message ?? faultOf(schedule);
    if (fault !== undefined) throw new Refusal(fault);
    const caveat = lacksRepeatedHour(schedule, setting)
      ? 'no schedule fires alike in the hour that a clock change repeats; for all others, '
      : '';
    return `${caveat}write ${JSON.stringify(Object.keys(schedule).join() === 'cron' ? schedule.cron : schedule)}`;
  } catch (error) {
    if (error instanceof Refusal) return `no schedule fires alike (${error.message})`;
    throw error;
  }
}

function meaningsOf(text: string, timezone: string, hasRewrite: boolean): Meaning[] {
  const [, zone, rest] = /^(?:CRON_)?TZ=(\S+) (.+)$/i.exec(text) ?? [];
  if (zone !== undefined && rest !== undefined) return inZone(zone, rest);
  const upper = text.toUpperCase();
  const [, wrapped] = /^CRON\((.*)\)$/.exec(upper) ?? [];
  const parts = (wrapped ?? upper).trim().split(' ');
  const intended = longStep(wrapped !== undefined && parts[5] === '*' ? parts.slice(0, 5) : parts);
  if (hasRewrite && intended.length === 0) return [];
  // Five plain fields are refused for a fault of their own.
  if (parts.length === 5 && intended.length === 0 && !FOREIGN_ITEM.test(upper)) return [];
  const dialects = wrapped === undefined ? DIALECTS : [EVENTBRIDGE];
  const literal = literalMeanings(dialects, parts, timezone);
  return [...otherForms(text, timezone), ...intended, ...literal];
}

function literalMeanings(dialects: typeof DIALECTS, parts: string[], timezone: string): Meaning[] {
  const meanings = dialects.flatMap((dialect): Meaning[] => {
    const reading = readIn(dialect, parts);
    return reading ? [{ name: dialect.name, schedule: () => translate(reading, timezone) }] : [];
  });
  // Of these programs only Spring would take W without a "?", once it has its seconds.
  const lacksSeconds = meanings.length === 0 && parts.length === 5 && dialects === DIALECTS;
  return lacksSeconds
    ? literalMeanings(
        dialects.filter(({ sunday }) => sunday === 7),
        ['0', ...parts],
        timezone,
      )
    : meanings;
}

function inZone(zone: string, expression: string): Meaning[] {
  const parts = (MACROS.get(expression.toLowerCase()) ?? expression).toUpperCase().split(' ');
  const meanings = (timezone: string): Meaning[] => [
    ...otherForms(expression, timezone),
    ...literalMeanings(
      parts.length === 5 && readIn(KUBERNETES, parts) ? [KUBERNETES] : DIALECTS,
      parts,
      timezone,
    ),
  ];
  try {
    const timezone = readZone(zone).name;
    return meanings(timezone).map((each) => ({
      ...each,
      schedule: () => ({ timezone, ...each.schedule() }),
    }));
  } catch (error) {
    const schedule = (): never => {
      throw error;
    };
    return [{ name: KUBERNETES.name, schedule }];
  }
}

/** EventBridge's `rate( )` and `at( )`, and Kubernetes' `@every`. */
function otherForms(text: string, timezone: string): Meaning[] {
  const [, amount, unit] = /^rate\( ?(\d{1,9}) (minute|hour|day)s? ?\)$/i.exec(text) ?? [];
  if (unit)
    return [{ name: EVENTBRIDGE.name, schedule: () => elapsed(`${amount}${unit.charAt(0).toLowerCase()}`) }];
  const [, duration] = /^@every (\S+)$/i.exec(text) ?? [];
  if (duration && readDuration(duration))
    return [{ name: KUBERNETES.name, schedule: () => elapsed(duration) }];
  const [, local] = /^at\((.*)\)$/i.exec(text) ?? [];
  if (local === undefined || !instantSchema.safeParse(`${local}Z`).success) return [];
  return [
    {
      name: EVENTBRIDGE.name,
      schedule: () => ({ at: formatLocal(instantOfLocal(local, timezone), timezone) }),
    },
  ];
}

/** Their days are 24 hours long, as ours are in UTC. */
function elapsed(every: string): ScheduleFields {
  return (readDuration(every) ?? 0) % DAY === 0 ? { every, timezone: 'UTC' } : { every };
}

/** Who writes a step of 90 in the minute field means an interval, though no program reads it so. */
function longStep(parts: string[]): Meaning[] {
  const fields = parts.length === 5 ? ['0', ...parts] : parts;
  const index = fields.findIndex((field) => field.includes('/'));
  const [, step] = /^[*0]\/(\d{1,9})$/.exec(fields[index] ?? '') ?? [];
  const { unit, size = Infinity } = STEP_UNITS[index] ?? {};
  const finer = fields.slice(0, index);
  const isAlone =
    finer.every((field) => /^\d+$/.test(field)) &&
    fields.slice(index + 1).every((field) => /^[*?]$/.test(field));
  if (!(Number(step) > size) || !isAlone) return [];
  const [second, minute, hour] = finer.map(Number);
  const schedule = (): ScheduleFields =>
    unit === 'd'
      ? { rrule: `FREQ=DAILY;INTERVAL=${step};BYHOUR=${hour};BYMINUTE=${minute};BYSECOND=${second}` }
      : { every: `${step}${unit}` };
  return [{ name: `"every ${step}${unit}"`, schedule }];
}
