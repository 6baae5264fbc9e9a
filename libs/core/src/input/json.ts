import { z } from 'zod';
import { fieldError } from '../errors.ts';
import { type Path, formatPath } from './parse-input.ts';

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** Passes the object through as it is: `z.record` would copy it and drop a `__proto__` key. */
export const jsonObjectSchema = z
  .unknown()
  .refine(isJsonObject, 'must be a JSON object')
  .meta({ type: 'object', additionalProperties: true }) as unknown as z.ZodType<JsonObject, JsonObject>;

/** Stops at the limit, so a cycle or a hostile nesting costs nothing. */
export function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (depth === 0) return true;
  const children: unknown[] = Array.isArray(value) ? value : Object.values(value);
  return children.some((child) => nestsDeeperThan(child, depth - 1));
}

const encoder = new TextEncoder();

export function byteLength(text: string): number {
  return /[\u0080-\uffff]/.test(text) ? encoder.encode(text).length : text.length;
}

export function formatBytes(bytes: number): string {
  if (bytes % 2 ** 20 === 0) return `${bytes / 2 ** 20} MiB`;
  return bytes % 1024 === 0 ? `${bytes / 1024} KiB` : `${bytes} bytes`;
}

/** The same text for any order of keys. */
export function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_key, each: unknown) =>
    isJsonObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );
}

/** For JSON on its way to the API, which applies the real limits. This depth only stops a cycle or a stack overflow. */
export const ANY_SIZE = { bytes: Infinity, depth: 1000 };

/** The value as JSON text, or a problem that names the limit it is past. */
export function boundedJson(value: unknown, path: Path, limit: { bytes: number; depth: number }): string {
  if (nestsDeeperThan(value, limit.depth)) {
    throw fieldError('too_large', formatPath(path), `nests deeper than the limit of ${limit.depth} levels`);
  }
  const text = JSON.stringify(value ?? null, refuseWhatJsonLoses(path));
  const bytes = byteLength(text);
  if (bytes > limit.bytes) {
    throw fieldError(
      'too_large',
      formatPath(path),
      `is ${bytes} bytes, over the limit of ${formatBytes(limit.bytes)}`,
    );
  }
  return text;
}

function refuseWhatJsonLoses(path: Path): (key: string, value: unknown) => unknown {
  return (_key, value) => {
    const isLost =
      typeof value === 'bigint' ||
      typeof value === 'function' ||
      typeof value === 'symbol' ||
      (typeof value === 'number' && !Number.isFinite(value)) ||
      value instanceof Map ||
      value instanceof Set;
    if (isLost) throw fieldError('invalid_request', formatPath(path), 'holds a value that JSON cannot carry');
    return value;
  };
}
