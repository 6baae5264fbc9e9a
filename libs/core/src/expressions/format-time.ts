import { UTCDateMini } from '@date-fns/utc/date/mini';
import { format } from 'date-fns/format';
import { messageOf, quote } from '../errors.ts';
import { MINUTE } from '../input/time.ts';
import { ExpressionError } from './budget.ts';

const LONGEST_PATTERN = 200;
/** The letters of Unicode's date patterns that the library has. It gives others meanings of its own. */
const LETTERS = 'GyYuQqMLwdDEecabBhHKkmsSzOXx';

const OPTIONS = {
  weekStartsOn: 1,
  firstWeekContainsDate: 4,
  useAdditionalWeekYearTokens: true,
  useAdditionalDayOfYearTokens: true,
} as const;

const SLIPS: [wrong: RegExp, unless: RegExp, advice: string][] = [
  [/Y/, /w/, 'Y is the year of a numbered week; write yyyy for the year'],
  [/D/, /^[^ML]*$/, 'D is the day of the year; write dd for the day of the month'],
];

export function checkPattern(pattern: string): void {
  if (pattern.length > LONGEST_PATTERN)
    throw new ExpressionError(`a date pattern is longer than the limit of ${LONGEST_PATTERN} characters`);
  const letters = pattern.replace(/'[^']*'/g, '');
  const foreign = Array.from(letters).find((letter) => /[a-z]/i.test(letter) && !LETTERS.includes(letter));
  const fault = letters.includes("'")
    ? 'a quote is not closed; write two for an apostrophe'
    : /%[a-z]/i.test(letters)
      ? 'it takes Unicode letters such as yyyy-MM-dd HH:mm, with no %'
      : foreign !== undefined
        ? `${foreign} is not a field; put text in single quotes, as in yyyy-MM-dd'T'HH:mm, and write XXX for the offset`
        : SLIPS.find(([wrong, unless]) => wrong.test(letters) && !unless.test(letters))?.[2];
  if (fault) throw new ExpressionError(`in the date pattern ${quote(pattern)}, ${fault}`);
}

/** `wall` has a zone's local time in its UTC fields. Names are English, and weeks are ISO's. */
export function formatWallClock(wall: Date, offset: number, pattern: string): string {
  checkPattern(pattern);
  const inZone = (value: Date | number | string): Date =>
    Object.assign(new UTCDateMini(value), { getTimezoneOffset: () => -Math.round(offset / MINUTE) });
  try {
    return pattern && format(wall, pattern, { ...OPTIONS, in: inZone });
  } catch (error) {
    throw new ExpressionError(`the date pattern ${quote(pattern)} cannot be used: ${messageOf(error)}`);
  }
}
