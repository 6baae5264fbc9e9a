import { clock, describeTimes, listOf, numbered, spell, spellWeekdays } from '../cron/describe.ts';
import { DAYS, MINUTES, MONTHS, type Values, WEEKDAYS, nameOf } from '../cron/field.ts';
import type { CompleteRule, RuleWeekday } from './read-rule.ts';

const PERIODS = { DAILY: 'day', WEEKLY: 'week', MONTHLY: 'month', YEARLY: 'year' };
const ORDINALS = ['first', 'second', 'third', 'fourth', 'fifth'];
const SUFFIXES: Partial<Record<Intl.LDMLPluralRule, string>> = { one: 'st', two: 'nd', few: 'rd' };
const DAY_NOUNS: Record<string, string> = {
  '1,2,3,4,5': 'weekday',
  '0,6': 'weekend day',
  '0,1,2,3,4,5,6': 'day',
};

/** A rule in plain words, such as "At 09:00, on the last weekday of the month". */
export function describeRule(rule: CompleteRule): string {
  const { FREQ, INTERVAL, BYSETPOS, WKST, COUNT, UNTIL } = rule;
  const period = PERIODS[FREQ];
  const picked = describePickedDays(rule);
  const days = picked ?? describeDays(rule);
  const dependsOnWeekStart = rule.BYWEEKNO ?? (FREQ === 'WEEKLY' && (INTERVAL > 1 || BYSETPOS));
  const clauses = [
    describeClock(rule),
    days ?? (INTERVAL === 1 && 'every day'),
    INTERVAL > 1 && `every ${INTERVAL} ${period}s`,
    BYSETPOS && !picked && `but only the ${ordinals(BYSETPOS)} of these times in each ${period}`,
    dependsOnWeekStart && WKST !== 1 && `with weeks that start on ${nameOf(WEEKDAYS, WKST)}`,
    COUNT && (COUNT === 1 ? 'once' : `${COUNT} times`),
    UNTIL &&
      `until ${UNTIL.replace(/T23:59:59$/, '')
        .replace('T', ' ')
        .replace('Z', ' UTC')}`,
  ];
  return clauses.filter(Boolean).join(', ');
}

function describeClock({ BYHOUR: hours, BYMINUTE: minutes, BYSECOND: seconds }: CompleteRule): string {
  if (seconds.join() === '0') return describeTimes({ hours, minutes });
  if (hours.length * minutes.length * seconds.length === 1)
    return `At ${clock(...hours, ...minutes, ...seconds)}`;
  return `${describeTimes({ hours, minutes })}, at ${numbered('second', MINUTES, seconds)}`;
}

/** The usual use of BYSETPOS: one time of day, on some of a period's weekdays. */
function describePickedDays(rule: CompleteRule): string | undefined {
  const { FREQ, BYSETPOS, BYDAY, BYMONTH, BYHOUR, BYMINUTE, BYSECOND } = rule;
  if (!BYSETPOS || !BYDAY || FREQ === 'DAILY' || BYDAY.some(({ nth }) => nth !== 0)) return undefined;
  if (rule.BYMONTHDAY ?? rule.BYYEARDAY ?? rule.BYWEEKNO) return undefined;
  if (BYHOUR.length * BYMINUTE.length * BYSECOND.length > 1) return undefined;
  // Over several months of a year, or in a week at a month's edge, the position is not within one month.
  if (BYMONTH && FREQ !== 'MONTHLY' && (FREQ === 'WEEKLY' || BYMONTH.length > 1)) return undefined;
  const weekdays = BYDAY.map(({ weekday }) => weekday);
  const noun = DAY_NOUNS[weekdays.join()] ?? weekdays.map((day) => nameOf(WEEKDAYS, day)).join(' or ');
  return `on the ${ordinals(BYSETPOS)} ${noun} of ${BYMONTH ? spell(MONTHS, BYMONTH) : `the ${PERIODS[FREQ]}`}`;
}

function describeDays({
  FREQ,
  BYMONTH,
  BYWEEKNO,
  BYYEARDAY,
  BYMONTHDAY,
  BYDAY,
}: CompleteRule): string | undefined {
  const months = BYMONTH && spell(MONTHS, BYMONTH);
  const hasNth = BYDAY?.some(({ nth }) => nth !== 0);
  const conditions = [
    BYMONTHDAY && `${positions('day', BYMONTHDAY)} of ${months ?? 'the month'}`,
    BYYEARDAY && `${positions('day', BYYEARDAY)} of the year`,
    BYDAY && describeWeekdays(BYDAY, months ?? (FREQ === 'YEARLY' ? 'the year' : 'the month')),
  ].filter(Boolean);
  const within = [
    BYWEEKNO && ` in ${positions('week', BYWEEKNO)} of the year`,
    months && !BYMONTHDAY && (!hasNth || BYDAY?.some(({ nth }) => nth === 0)) && ` in ${months}`,
  ].filter(Boolean);
  if (conditions.length === 0) return months && `in ${months}`;
  // One day cannot be two weekdays.
  const [days, ...tests] = conditions as string[];
  const words = [days, ...tests.map((test) => test.replaceAll(' and ', ' or '))].join(' if that is ');
  return `on ${words}${within.join('')}`;
}

function describeWeekdays(days: RuleWeekday[], scope: string): string {
  const each = days.filter(({ nth }) => nth === 0).map(({ weekday }) => weekday);
  const numberedDays = days
    .filter(({ nth }) => nth !== 0)
    .map(({ nth, weekday }) => `the ${ordinal(nth)} ${nameOf(WEEKDAYS, weekday)}`);
  if (numberedDays.length === 0) return spellWeekdays(each);
  return `${listOf(numberedDays)} of ${scope}${each.length > 0 ? ` and every ${spellWeekdays(each)}` : ''}`;
}

/** "days 1 and 15 and the last day". */
function positions(noun: string, values: Values): string {
  const [fromStart, fromEnd] = [values.filter((value) => value > 0), values.filter((value) => value < 0)];
  return [
    fromStart.length > 0 && numbered(noun, DAYS, fromStart),
    fromEnd.length > 0 && `the ${ordinals(fromEnd)} ${noun}`,
  ]
    .filter(Boolean)
    .join(' and ');
}

function ordinals(values: Values): string {
  return listOf(
    [...values.filter((value) => value > 0), ...values.filter((value) => value < 0)].map(ordinal),
  );
}

let ordinalRules: Intl.PluralRules | undefined;

function ordinal(position: number): string {
  if (position < 0) return position === -1 ? 'last' : `${ordinal(-position)} to last`;
  ordinalRules ??= new Intl.PluralRules('en', { type: 'ordinal' });
  return ORDINALS[position - 1] ?? `${position}${SUFFIXES[ordinalRules.select(position)] ?? 'th'}`;
}
