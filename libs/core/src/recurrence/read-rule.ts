import { z } from 'zod';
import { type Values, ascending } from '../cron/field.ts';
import { Refusal } from '../cron/refusal.ts';
import { quote } from '../errors.ts';
import { suggest } from '../input/nearest.ts';

// The library's own reader passes over parts and values that it does not know, and the rule would fire at other times.

const LONGEST_RULE = 2000;
const LARGEST_INTERVAL = 10_000;
const LARGEST_COUNT = 100_000;
/** Each such value is costly to walk. */
const MOST_OF_A_YEAR = 53;

/** Sunday is 0, as in cron. */
export const WEEKDAY_CODES = ['SU', 'MO', 'TU', 'WE', 'TH', 'FR', 'SA'];

const FREQUENCIES = ['DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'] as const;
const FINER_FREQUENCIES: Record<string, string> = { HOURLY: 'h', MINUTELY: 'm', SECONDLY: 's' };

/** A range that starts below 0 counts from either end, and has no 0. */
const LISTS = {
  BYSECOND: [0, 59],
  BYMINUTE: [0, 59],
  BYHOUR: [0, 23],
  BYMONTHDAY: [-31, 31],
  BYYEARDAY: [-366, 366],
  BYWEEKNO: [-53, 53],
  BYMONTH: [1, 12],
  BYSETPOS: [-366, 366],
} as const;
type ListName = keyof typeof LISTS;

const PARTS = ['FREQ', 'INTERVAL', 'COUNT', 'UNTIL', 'WKST', 'BYDAY', ...Object.keys(LISTS)];

export interface RuleWeekday {
  weekday: number;
  /** Which of the month's or the year's, from the end if negative. 0 is each. */
  nth: number;
}

/** An RFC 5545 rule, under the standard's own names. Equal rules have equal JSON. */
export interface Rule extends Partial<Record<ListName, Values>> {
  FREQ: (typeof FREQUENCIES)[number];
  INTERVAL: number;
  WKST: number;
  BYDAY?: RuleWeekday[];
  COUNT?: number;
  /** `2030-01-31T07:00:00` in local time, or the same with a `Z`. */
  UNTIL?: string;
}

/** Throws a `Refusal` that names the part at fault. */
export function readRule(text: string): Rule {
  const parts = splitParts(text);
  const read = <Value>(name: string, reader: (value: string) => Value): Value | undefined => {
    const value = parts.get(name);
    return value === undefined ? undefined : reader(value);
  };
  const INTERVAL = read('INTERVAL', (value) => readNumber('INTERVAL', value, 1, LARGEST_INTERVAL)) ?? 1;
  const rule: Rule = {
    FREQ: readFrequency(parts.get('FREQ'), INTERVAL),
    INTERVAL,
    WKST: read('WKST', (value) => readWeekday('WKST', value)) ?? 1,
    BYDAY: read('BYDAY', readWeekdays),
    COUNT: read('COUNT', (value) => readNumber('COUNT', value, 1, LARGEST_COUNT)),
    UNTIL: read('UNTIL', readUntil),
  };
  for (const [name, [least, most]] of Object.entries(LISTS))
    rule[name as ListName] = read(name, (list) =>
      ascending(list.split(',').map((value) => readNumber(name, value, least, most))),
    );
  refuseClashes(rule);
  return rule;
}

function splitParts(text: string): Map<string, string> {
  if (text.length > LONGEST_RULE) throw new Refusal(`is longer than the limit of ${LONGEST_RULE} characters`);
  const rule = text.trim().toUpperCase();
  if (/DTSTART|EXDATE|TZID/.test(rule))
    throw new Refusal(
      'takes the RRULE line alone; DTSTART goes in startAt, TZID in timezone and EXDATE in except',
    );
  const parts = new Map<string, string>();
  for (const part of rule.replace(/^RRULE:/, '').split(';')) {
    if (part.trim() === '') continue;
    const [name = '', value, extra] = part.split('=').map((each) => each.trim());
    if (!value || extra !== undefined)
      throw new Refusal(
        `${quote(part)} is not NAME=VALUE; write a rule like "FREQ=MONTHLY;BYDAY=1MO;BYHOUR=9"`,
      );
    if (!PARTS.includes(name))
      throw new Refusal(`${quote(name)} is not a part of a rule; ${suggest(name, PARTS)}`);
    if (parts.has(name)) throw new Refusal(`has ${name} twice; give it once, with commas between its values`);
    parts.set(name, value);
  }
  return parts;
}

function readFrequency(text: string | undefined, interval: number): Rule['FREQ'] {
  const known = FREQUENCIES.find((each) => each === text);
  if (known) return known;
  const choices = `FREQ takes ${FREQUENCIES.join(', ')}`;
  if (text === undefined) throw new Refusal(`has no FREQ; ${choices}`);
  const unit = FINER_FREQUENCIES[text];
  if (unit === undefined) throw new Refusal(`${quote(text)} is not a frequency; ${choices}`);
  throw new Refusal(
    `FREQ=${text} is finer than a day; for elapsed time give every, such as "${interval}${unit}", ` +
      'and for times of day FREQ=DAILY with BYHOUR and BYMINUTE',
  );
}

function readNumber(name: string, text: string, least: number, most: number): number {
  const value = /^[+-]?\d+$/.test(text.trim()) ? Number(text) : NaN;
  if (value >= least && value <= most && (least >= 0 || value !== 0)) return value;
  const range = least < 0 ? `1 to ${most}, or -1 to ${least} from the end` : `${least} to ${most}`;
  throw new Refusal(`${quote(text)} is not valid in ${name}, which takes ${range}`);
}

function readWeekday(name: string, text: string): number {
  const weekday = WEEKDAY_CODES.indexOf(text);
  if (weekday >= 0) return weekday;
  throw new Refusal(`${quote(text)} is not valid in ${name}, which takes MO, TU, WE, TH, FR, SA and SU`);
}

function readWeekdays(list: string): RuleWeekday[] {
  const days = list.split(',').map((item): RuleWeekday => {
    const [, nth, code = ''] = /^([+-]?\d+)?(.*)$/s.exec(item.trim()) ?? [];
    return { weekday: readWeekday('BYDAY', code), nth: nth ? readNumber('BYDAY', nth, -53, 53) : 0 };
  });
  const distinct = new Map(days.map((day) => [`${day.nth} ${day.weekday}`, day]));
  return [...distinct.values()].sort((a, b) => a.weekday - b.weekday || a.nth - b.nth);
}

/** A date alone includes its whole day. */
function readUntil(text: string): string {
  const [, year, month, day, hour = '23', minute = '59', second = '59', utc = ''] =
    /^(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)(Z)?)?$/.exec(text) ?? [];
  const until = `${year}-${month}-${day}T${hour}:${minute}:${second}`;
  if (z.iso.datetime().safeParse(`${until}Z`).success) return until + utc;
  throw new Refusal(`${quote(text)} is not valid in UNTIL; write it like 20301231 or 20301231T090000Z`);
}

/** What RFC 5545 forbids, and programs therefore read in different ways, and what costs too much. */
function refuseClashes(rule: Rule): void {
  const { FREQ, BYDAY, BYSETPOS, BYWEEKNO } = rule;
  const hasNth = BYDAY?.some(({ nth }) => nth !== 0);
  const hasSet = PARTS.some((name) => name.startsWith('BY') && name !== 'BYSETPOS' && rule[name as ListName]);
  const clashes: [isFound: unknown, reason: string][] = [
    [rule.COUNT && rule.UNTIL, 'has both COUNT and UNTIL; keep one, or use endAt beside COUNT'],
    [
      hasNth && (FREQ === 'DAILY' || FREQ === 'WEEKLY'),
      'a number in BYDAY needs FREQ=MONTHLY or FREQ=YEARLY',
    ],
    [hasNth && BYWEEKNO, 'a number in BYDAY cannot stand beside BYWEEKNO; remove the number'],
    [rule.BYMONTHDAY && FREQ === 'WEEKLY', 'BYMONTHDAY cannot stand beside FREQ=WEEKLY; use FREQ=MONTHLY'],
    [rule.BYYEARDAY && FREQ !== 'YEARLY', 'BYYEARDAY needs FREQ=YEARLY'],
    [BYWEEKNO && FREQ !== 'YEARLY', 'BYWEEKNO needs FREQ=YEARLY'],
    [
      Math.max(BYWEEKNO?.length ?? 0, rule.BYYEARDAY?.length ?? 0) > MOST_OF_A_YEAR,
      `has more than the limit of ${MOST_OF_A_YEAR} values in BYWEEKNO or BYYEARDAY; use BYMONTH and BYMONTHDAY`,
    ],
    [BYSETPOS && !hasSet, 'BYSETPOS picks from what another BY part gives, such as BYDAY; add one'],
  ];
  const [, reason] = clashes.find(([isFound]) => isFound) ?? [];
  if (reason) throw new Refusal(reason);
}

/** The rule with what it leaves open taken from its start, which is a wall time. */
export function completeRule(rule: Rule, start: number): CompleteRule {
  const date = new Date(start);
  const complete = {
    ...rule,
    BYHOUR: rule.BYHOUR ?? [date.getUTCHours()],
    BYMINUTE: rule.BYMINUTE ?? [date.getUTCMinutes()],
    BYSECOND: rule.BYSECOND ?? [date.getUTCSeconds()],
  };
  if (rule.FREQ === 'DAILY' || (rule.BYDAY ?? rule.BYMONTHDAY ?? rule.BYYEARDAY)) return complete;
  if (rule.FREQ === 'WEEKLY' || rule.BYWEEKNO)
    return { ...complete, BYDAY: [{ weekday: date.getUTCDay(), nth: 0 }] };
  const BYMONTH = rule.BYMONTH ?? (rule.FREQ === 'YEARLY' ? [date.getUTCMonth() + 1] : undefined);
  return { ...complete, BYMONTH, BYMONTHDAY: [date.getUTCDate()] };
}

export type CompleteRule = Rule & Required<Pick<Rule, 'BYHOUR' | 'BYMINUTE' | 'BYSECOND'>>;

export function formatWeekday({ weekday, nth }: RuleWeekday): string {
  return `${nth || ''}${WEEKDAY_CODES[weekday]}`;
}
