import { UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { quote } from '../errors.ts';
import { parseOutsideJson } from '../input/long-numbers.ts';
import { ExpressionError } from './budget.ts';
import type { Timestamp } from './time-values.ts';

/** Functions by their CEL signature. */
export type Overloads = Record<string, (...operands: never[]) => unknown>;

const INTEGER = /^[+-]?0*\d{1,20}$/;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const INFINITY = /^[+-]?inf(?:inity)?$/i;

function cannotConvert(value: unknown, type: string): ExpressionError {
  return new ExpressionError(`${typeof value === 'string' ? quote(value) : String(value)} is not ${type}`);
}

/** `BigInt` and `Number` alone would read empty text as 0, and `0b11` as 3. */
function wholeOf(value: string | number): bigint {
  if (typeof value === 'number' && Number.isFinite(value)) return BigInt(Math.trunc(value));
  if (typeof value === 'string' && INTEGER.test(value)) return BigInt(value);
  throw cannotConvert(value, 'an integer of 64 bits');
}

function toInt(value: string | number | UnsignedInt): bigint {
  const whole = value instanceof UnsignedInt ? value.value : wholeOf(value);
  // As a double, the smallest integer also stands for smaller ones that were rounded to it.
  if (BigInt.asIntN(64, whole) === whole && value !== -(2 ** 63)) return whole;
  throw cannotConvert(value, 'an integer of 64 bits');
}

function toUint(value: string | number | bigint): UnsignedInt {
  const whole = typeof value === 'bigint' ? value : wholeOf(value);
  if (BigInt.asUintN(64, whole) === whole && Number(value) >= 0) return new UnsignedInt(whole);
  throw cannotConvert(value, 'an unsigned integer of 64 bits');
}

function parseDouble(text: string): number {
  if (DECIMAL.test(text) && Number.isFinite(Number(text))) return Number(text);
  if (INFINITY.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(text)) return NaN;
  throw cannotConvert(text, 'a number that a double can hold');
}

function formatDouble(value: number): string {
  if (value === Infinity) return '+Inf';
  return value === -Infinity ? '-Inf' : String(value);
}

function decodeUtf8(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new ExpressionError('the bytes are not UTF-8 text; write them with .base64() or .hex()');
  }
}

const unchanged = (value: unknown): unknown => value;

export const CONVERSIONS: Overloads = {
  'int(int): int': unchanged,
  'int(uint): int': toInt,
  'int(double): int': toInt,
  'int(string): int': toInt,
  'int(timestamp): int': (time: Timestamp) => time.epochSeconds,
  'uint(uint): uint': unchanged,
  'uint(int): uint': toUint,
  'uint(double): uint': toUint,
  'uint(string): uint': toUint,
  'double(double): double': unchanged,
  'double(int): double': Number,
  'double(uint): double': Number,
  'double(string): double': parseDouble,
  'string(string): string': unchanged,
  'string(bool): string': String,
  'string(int): string': String,
  'string(uint): string': String,
  'string(double): string': formatDouble,
  'string(timestamp): string': String,
  'string(duration): string': String,
  'string(bytes): string': decodeUtf8,
  'bytes.string(): string': decodeUtf8,
  'bytes.json(): dyn': (bytes: Uint8Array) => parseOutsideJson(decodeUtf8(bytes)),
};
