import { type TickwrightError, fieldError } from '../errors.ts';
import { findLeaves } from './json-leaves.ts';
import { type Path, formatPath } from './parse-input.ts';

const MAY_HOLD_LONG_NUMBER = /\d{16}|\d[eE]\+?\d{3}/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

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

function isPastSafeRange(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function longNumberError(path: Path): TickwrightError {
  const message = 'is a number past 2^53, which would lose digits; send it as text, in quotes';
  return fieldError('invalid_request', formatPath(path), message);
}
