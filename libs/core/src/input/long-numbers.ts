import type { z } from 'zod';
import { type TickwrightError, fieldError } from '../errors.ts';
import { findLeaves } from './json-leaves.ts';
import { type Path, formatPath } from './parse-input.ts';

const MAY_HOLD_LONG_NUMBER = /\d{16}|\d[eE]\+?\d{3}/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;
const LOSES_DIGITS = 'is a number past 2^53, which would lose digits; send it as text, in quotes';

/** Whether a double would change this JSON number: an integer past 2^53, or anything past the largest double. */
export function isLongNumber(literal: string): boolean {
  const number = Number(literal);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return false;
  return /^-?[1-9]\d*(\.0+)?$/.test(literal) || (Math.abs(number) === Infinity && /\d$/.test(literal));
}

/** The same JSON text with each long number in quotes. It works on text, since some parsers are not ours to call. */
export function quoteLongNumbers(json: string): string {
  if (!MAY_HOLD_LONG_NUMBER.test(json)) return json;
  let isInString = false;
  return json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') isInString = !isInString;
    return !isInString && isLongNumber(token) ? `"${token}"` : token;
  });
}

/** For JSON whose sender cannot be asked to change it. A long number becomes text with the same digits. */
export function parseOutsideJson(json: string): unknown {
  // Parsed as it came first, so that a syntax error names the sender's own position.
  const rounded: unknown = JSON.parse(json);
  const quoted = quoteLongNumbers(json);
  return quoted === json ? rounded : JSON.parse(quoted);
}

/** For a caller's own JSON, in which a long number is refused. */
export function parseCallerJson(json: string, at: Path = []): unknown {
  const value: unknown = JSON.parse(json);
  refuseLongNumbers(json, at);
  return value;
}

/** Takes valid JSON. `at` is where it stands in the request. */
export function refuseLongNumbers(json: string, at: Path): void {
  const quoted = quoteLongNumbers(json);
  if (quoted === json) return;
  const exact: unknown = JSON.parse(quoted);
  for (const { path } of findLeaves(JSON.parse(json), isPastSafeRange)) {
    const digits = path.reduce((node, key) => (node as Record<PropertyKey, unknown>)[key], exact);
    if (typeof digits === 'string') throw longNumberError([...at, ...path]);
  }
}

/** For a caller's JSON that someone else has parsed, in which any number past 2^53 may have been rounded. */
export function refuseRoundedNumbers(value: unknown): void {
  const [first] = findLeaves(value, isPastSafeRange);
  if (first) throw longNumberError(first.path);
}

/** Refuses in a program's own value what the API would refuse in its JSON. */
export function withoutLongNumbers<Schema extends z.ZodType>(schema: Schema): Schema {
  const isLong = (value: unknown): value is number => isPastSafeRange(value) && isLongNumber(String(value));
  return schema.superRefine((value, context) => {
    const [first] = findLeaves(value, isLong);
    if (first) context.addIssue({ code: 'custom', path: [...first.path], message: LOSES_DIGITS });
  });
}

function isPastSafeRange(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function longNumberError(path: Path): TickwrightError {
  return fieldError('invalid_request', formatPath(path), LOSES_DIGITS);
}

/** An integer that a double cannot hold, on its way out as a JSON number. To everything else it is its digits, as text. */
export class LongInteger {
  /** Node 20 has no `JSON.rawJSON`, so it passes a serializer as text that nobody else can write. */
  static #mark: string | undefined;
  readonly #digits: string;

  constructor(digits: string) {
    this.#digits = digits;
  }

  static fits(value: unknown): value is string {
    return typeof value === 'string' && /^-?\d+$/.test(value) && isLongNumber(value);
  }

  /** JSON in which each long integer is marked text, for `unmark` to make a number of. */
  static markedJson(value: unknown): string {
    return JSON.stringify(value, function (this: Record<string, unknown>, key, json: unknown) {
      const given = this[key];
      if (!(given instanceof LongInteger)) return json;
      return (LongInteger.#mark ??= crypto.randomUUID()) + given.#digits;
    });
  }

  /** Takes JSON, or a header that repeats one of its values. */
  static unmark(text: string): string {
    const mark = LongInteger.#mark;
    return mark && text.includes(mark) ? text.replace(new RegExp(`"?${mark}(-?\\d+)"?`, 'g'), '$1') : text;
  }

  toString(): string {
    return this.#digits;
  }

  toJSON(): string {
    return this.#digits;
  }
}
