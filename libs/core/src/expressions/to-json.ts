import { Optional } from '@marcbachmann/cel-js';
import { UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { isJsonObject } from '../input/json.ts';
import { LongInteger } from '../input/long-numbers.ts';
import { ExpressionError } from './budget.ts';
import { Duration, Timestamp } from './time-values.ts';

/** A CEL value as a fresh JSON value. Throws where JSON would change it. */
export function toJson(value: unknown, keepsLongIntegers = false): unknown {
  const convert = (part: unknown): unknown => toJson(part, keepsLongIntegers);
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number') {
    if (Number.isFinite(value)) return value;
    throw new ExpressionError(`gives ${value}, which JSON cannot carry; is it dividing by zero?`);
  }
  if (typeof value === 'bigint') {
    if (Number.isSafeInteger(Number(value))) return Number(value);
    if (keepsLongIntegers) return new LongInteger(String(value));
    throw new ExpressionError(`gives ${value}, which is too large for JSON; wrap it in string()`);
  }
  if (Array.isArray(value)) return value.map(convert);
  if (value instanceof Map || isJsonObject(value)) {
    const entries = value instanceof Map ? [...(value as Map<string, unknown>)] : Object.entries(value);
    return Object.fromEntries(
      entries.flatMap(([key, each]) => (each === undefined ? [] : [[key, convert(each)]])),
    );
  }
  if (value instanceof Optional) return value.hasValue() ? convert(value.value()) : null;
  if (value instanceof UnsignedInt) return convert(value.value);
  if (value instanceof Timestamp || value instanceof Duration) return value.toString();
  throw new ExpressionError('gives a value that JSON cannot carry; turn bytes into text with .base64()');
}
