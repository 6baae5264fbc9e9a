import { DAYS, type Field, HOURS, MINUTES, MONTHS, type Values, WEEKDAYS, ascending } from '../cron/field.ts';
import { expandItem } from '../cron/list-item.ts';
import { Refusal } from '../cron/refusal.ts';
import type { RuleWeekday } from '../recurrence/read-rule.ts';

// What an expression means in each program that could have written it.

export interface Reading {
  seconds: Values;
  minutes: Values;
  hours: Values;
  months: Values;
  /** Negative from the month's end. Absent where the field is a star. */
  dates?: Values;
  /** The date, negative from the month's end, whose nearest working day is meant. */
  nearestTo?: number;
  weekdays?: RuleWeekday[];
  /** With both day fields given, a day need only match one. */
  matchesEither: boolean;
  years?: Values;
}

type SevenFields = [string, string, string, string, string, string, string];

interface Dialect {
  name: string;
  /** From seconds to year, if the expression has this dialect's shape. */
  fieldsOf(parts: string[]): string[] | false;
  /** Sunday's number. With 7, a star starts on Monday, and 0 is Sunday too. */
  sunday: 0 | 1 | 7;
  matchesEither?: true;
  /** A range may wrap around. */
  wraps?: true;
  /** `MON-FRI/2` is `MON-FRI`. */
  ignoresStepAfterName?: true;
  /** Which of L, W and # it has. */
  extensions: string;
}

const STEP_AFTER_NAME = /(?<=[A-Z]{3})\/\d+/g;

const isYear = (text = ''): boolean => /^\d{4}/.test(text);
const hasOneBlank = (date?: string, weekday?: string): boolean => (date === '?') !== (weekday === '?');

export const EVENTBRIDGE: Dialect = {
  name: 'EventBridge',
  fieldsOf: (parts) => parts.length <= 6 && hasOneBlank(parts[2], parts[4]) && ['0', ...parts],
  sunday: 1,
  wraps: true,
  extensions: 'LW#',
};

export const KUBERNETES: Dialect = {
  name: 'Kubernetes',
  fieldsOf: (parts) => parts.length === 5 && ['0', ...parts],
  sunday: 0,
  matchesEither: true,
  extensions: '',
};

export const DIALECTS: Dialect[] = [
  {
    name: 'Quartz',
    fieldsOf: (parts) => parts.length >= 6 && hasOneBlank(parts[3], parts[5]) && parts,
    sunday: 1,
    wraps: true,
    ignoresStepAfterName: true,
    extensions: 'LW#',
  },
  { name: 'Spring', fieldsOf: (parts) => parts.length === 6 && parts, sunday: 7, extensions: 'LW#' },
  EVENTBRIDGE,
  {
    name: 'BullMQ',
    fieldsOf: (parts) => parts.length <= 6 && (parts.length === 5 ? ['0', ...parts] : parts),
    sunday: 0,
    matchesEither: true,
    extensions: 'L#',
  },
  {
    name: 'a cron with a year field',
    fieldsOf: (parts) =>
      parts.length === 6 &&
      !parts.includes('?') &&
      (isYear(parts[5]) || (parts[5] === '*' && parts[4] !== '*')) && ['0', ...parts],
    sunday: 0,
    matchesEither: true,
    extensions: 'L#',
  },
];

/** Undefined if that program would refuse the expression too. */
export function readIn(dialect: Dialect, parts: string[]): Reading | undefined {
  const fields = parts.length >= 5 && parts.length <= 7 && dialect.fieldsOf(parts);
  if (!fields) return undefined;
  const heeded = dialect.ignoresStepAfterName
    ? fields.map((field) => field.replace(STEP_AFTER_NAME, ''))
    : fields;
  const [second, minute, hour, date, month, weekday, year = '*'] = heeded as SevenFields;
  // Only Spring takes the nth weekday in a list.
  if (weekday.includes('#') && weekday.includes(',') && dialect.sunday !== 7) return undefined;
  const list = (field: Field, text: string): Values =>
    ascending(text.split(',').flatMap((item) => expand(dialect, field, item)));
  try {
    return {
      seconds: list(MINUTES, second),
      minutes: list(MINUTES, minute),
      hours: list(HOURS, hour),
      months: list(MONTHS, month),
      ...(!isStar(date) && readDates(dialect, date)),
      weekdays: isStar(weekday)
        ? undefined
        : weekday.split(',').flatMap((item) => readWeekday(dialect, item)),
      matchesEither:
        dialect.matchesEither === true && !(dialect === KUBERNETES && [date, weekday].some(hasStar)),
      years: year === '*' ? undefined : ascending(year.split(',').flatMap(readYears)),
    };
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function isStar(text: string): boolean {
  return text === '*' || text === '?';
}

function hasStar(list: string): boolean {
  return list.split(',').some((item) => /^[*?](?:\/0*1)?$/.test(item));
}

function expand(dialect: Dialect, field: Field, item: string): Values {
  // A step that is larger than its field leaves only the first value.
  const [range = '', step] = item.split('/');
  if (Number(step) > field.size && /^\d+$/.test(step ?? '') && !dialect.wraps)
    return expand(dialect, field, `${range}/${field.size}`).slice(0, 1);
  try {
    return expandItem(field, item);
  } catch (error) {
    const mayWrap = dialect.wraps && !item.includes('?');
    if (!(error instanceof Refusal) || error.rewrite === undefined || !mayWrap) throw error;
    return error.rewrite.split(',').flatMap((each) => expandItem(field, each));
  }
}

function requireExtension({ extensions }: Dialect, extension: string): void {
  if (!extensions.includes(extension)) throw new Refusal(`has no ${extension}`);
}

function readDates(dialect: Dialect, text: string): Pick<Reading, 'dates' | 'nearestTo'> {
  const [, nearest] = /^(L(?:-\d+)?|\d+)W$/.exec(text) ?? [];
  if (nearest !== undefined) {
    requireExtension(dialect, 'W');
    return { nearestTo: readDates(dialect, nearest).dates?.[0] };
  }
  const dates = text.split(',').flatMap((item) => {
    const [isLast, before] = /^L(?:-([12]?\d|30))?$/.exec(item) ?? [];
    if (!isLast) return expand(dialect, DAYS, item);
    // Those that have W also count back from L.
    requireExtension(dialect, before === undefined ? 'L' : 'W');
    return -1 - Number(before ?? 0);
  });
  return { dates: ascending(dates) };
}

function readWeekday(dialect: Dialect, item: string): RuleWeekday[] {
  if (item === 'L' && dialect.sunday === 1) return [{ weekday: 6, nth: 0 }];
  const [, day, extension, nth = '-1'] = /^(\d|[A-Z]{3})(L|#([1-5]))$/.exec(item) ?? [];
  if (extension) requireExtension(dialect, extension.charAt(0));
  return expand(dialect, WEEKDAYS, inOurNumbers(dialect, day ?? item)).map((weekday) => ({
    weekday,
    nth: extension ? Number(nth) : 0,
  }));
}

function inOurNumbers(dialect: Dialect, item: string): string {
  const [given = '', ...step] = item.split('/');
  const isOpen = step.length > 0 && !given.includes('-');
  let range = given;
  if (dialect.sunday === 1) range = given.replace(/\d+/g, (day) => fromSundayOne(Number(day)));
  if (dialect.sunday === 7 && isOpen) range = given === '*' ? '1' : given === 'SUN' ? '7' : given;
  // Their weeks end on Saturday, and ours on a second Sunday.
  if ((dialect.sunday === 1 || dialect === KUBERNETES) && isOpen && given !== '*') range += '-6';
  return [range, ...step].join('/');
}

function fromSundayOne(day: number): string {
  if (day < 1 || day > 7) throw new Refusal('has the weekdays 1 to 7');
  return String(day - 1);
}

const LAST_YEAR = 2199;

function readYears(item: string): number[] {
  const [isValid, from = '1970', to, step] =
    /^(?:\*|(\d{4})(?:-(\d{4}))?)(?:\/([1-9]\d*))?$/.exec(item) ?? [];
  const last = Math.min(LAST_YEAR, Number(to ?? (step ? LAST_YEAR : from)));
  if (!isValid || Number(from) < 1970 || last < Number(from)) throw new Refusal('is not a year');
  const length = Math.floor((last - Number(from)) / Number(step ?? 1)) + 1;
  return Array.from({ length }, (_, index) => Number(from) + index * Number(step ?? 1));
}
