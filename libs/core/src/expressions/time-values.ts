import { quote } from '../errors.ts';
import { SECOND, durationFault, instantSchema, toInstant, toMillis } from '../input/time.ts';
import { ExpressionError } from './budget.ts';

export const MILLISECOND_NANOS = 1_000_000n;
export const SECOND_NANOS = 1000n * MILLISECOND_NANOS;
export const MINUTE_NANOS = 60n * SECOND_NANOS;
export const HOUR_NANOS = 60n * MINUTE_NANOS;

const START_OF_YEAR_1 = -62_135_596_800n * SECOND_NANOS;
const START_OF_YEAR_10000 = 253_402_300_800n * SECOND_NANOS;

/** Nanoseconds since the epoch. A `Date` would drop the microseconds that databases and Python write. */
export class Timestamp {
  constructor(readonly nanos: bigint) {
    if (nanos < START_OF_YEAR_1 || nanos >= START_OF_YEAR_10000)
      throw new ExpressionError('a timestamp must lie in the years 1 to 9999');
  }

  /** Never negative, also before 1970. */
  get nanosOfSecond(): bigint {
    return (this.nanos - START_OF_YEAR_1) % SECOND_NANOS;
  }

  get epochSeconds(): bigint {
    return (this.nanos - this.nanosOfSecond) / SECOND_NANOS;
  }

  /** With milliseconds, as Tickwright writes every instant, and with more digits only where they are needed. */
  toString(): string {
    const fraction = nineDigits(this.nanosOfSecond).replace(/(?:000){1,2}$/, '');
    return toInstant(Number(this.epochSeconds) * SECOND).replace('.000Z', `.${fraction}Z`);
  }
}

/** CEL keeps a duration's nanoseconds within 64 bits. */
export class Duration {
  constructor(readonly nanos: bigint) {
    if (BigInt.asIntN(64, nanos) !== nanos) throw new ExpressionError('a duration must be within 292 years');
  }

  toString(): string {
    const [sign, size] = this.nanos < 0n ? ['-', -this.nanos] : ['', this.nanos];
    const fraction = `.${nineDigits(size % SECOND_NANOS)}`.replace(/\.?0*$/, '');
    return `${sign}${size / SECOND_NANOS}${fraction}s`;
  }
}

function nineDigits(nanos: bigint): string {
  return String(nanos).padStart(9, '0');
}

const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d):(\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/i;

export function parseTimestamp(text: string): Timestamp {
  const [, date, clock, second, fraction = '', offset] = RFC_3339.exec(text) ?? [];
  // Epoch time has no leap seconds, so one counts as the second before it.
  const isLeap = second === '60';
  const instant = instantSchema.safeParse(`${date}T${clock}:${isLeap ? '59' : second}${offset}`).data;
  if (instant === undefined || (isLeap && !toInstant(Date.parse(instant)).includes('T23:59:59'))) {
    throw new ExpressionError(
      `${quote(text)} is not an RFC 3339 instant; write it with seconds and an offset, like "2030-01-31T07:00:00+09:00"`,
    );
  }
  const nanosOfSecond = BigInt(fraction.slice(0, 9).padEnd(9, '0'));
  return new Timestamp(BigInt(Date.parse(instant)) * MILLISECOND_NANOS + nanosOfSecond);
}

const LONGEST_DURATION_TEXT = 64;
const UNIT_NANOS: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  // The micro sign, and the Greek letter that looks the same.
  '\u00b5s': 1000n,
  '\u03bcs': 1000n,
  ms: MILLISECOND_NANOS,
  s: SECOND_NANOS,
  m: MINUTE_NANOS,
  h: HOUR_NANOS,
};
const TERM = new RegExp(String.raw`(?=\.?\d)(\d*)(?:\.(\d*))?(${Object.keys(UNIT_NANOS).join('|')})`, 'gy');

/** CEL's own spelling: amounts with units from `ns` to `h`, in any order. */
function nanosOfTerms(text: string): bigint | undefined {
  if (text === '0') return 0n;
  if (text === '' || text.replace(TERM, '') !== '') return undefined;
  let total = 0n;
  for (const [, whole = '', fraction = '', unit = ''] of text.matchAll(TERM))
    total += (BigInt(whole + fraction) * (UNIT_NANOS[unit] ?? 0n)) / 10n ** BigInt(fraction.length);
  return total;
}

function nanosOfOwnSpelling(text: string): bigint {
  const fault = durationFault(text);
  if (fault) throw new ExpressionError(fault);
  return BigInt(toMillis(text)) * MILLISECOND_NANOS;
}

/** Reads CEL's durations and those of Tickwright's own fields, each with or without a sign. */
export function parseDuration(text: string): Duration {
  if (text.length > LONGEST_DURATION_TEXT)
    throw new ExpressionError(`a duration is longer than the limit of ${LONGEST_DURATION_TEXT} characters`);
  const unsigned = text.replace(/^[+-]/, '');
  const size = nanosOfTerms(unsigned) ?? nanosOfOwnSpelling(unsigned);
  return new Duration(text.startsWith('-') ? -size : size);
}
