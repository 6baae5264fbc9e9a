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

const encoder = new TextEncoder();

export function byteLength(text: string): number {
  return /[\u0080-\uffff]/.test(text) ? encoder.encode(text).length : text.length;
}

export function formatBytes(bytes: number): string {
  if (bytes % 2 ** 20 === 0) return `${bytes / 2 ** 20} MiB`;
  return bytes % 1024 === 0 ? `${bytes / 1024} KiB` : `${bytes} bytes`;
}

/** For a measured size, where `formatBytes` is for a limit. */
export function approximateBytes(bytes: number): string {
  if (bytes < 1024) return `${bytes} bytes`;
  const [size, unit] = bytes < 2 ** 20 ? [bytes / 1024, 'KiB'] : [bytes / 2 ** 20, 'MiB'];
  return `${Number(size.toFixed(1))} ${unit}`;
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
  const text = exactJson(value, path, limit.depth);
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

/** The value as JSON text, or a problem that names the part which JSON would change or lose. */
export function exactJson(root: unknown, at: Path, maxDepth = ANY_SIZE.depth): string {
  const path = [...at];
  const check = (given: unknown): void => {
    const value = hasToJson(given) ? given.toJSON() : given;
    const loss = given instanceof Date && value === null ? 'an invalid Date' : lossOf(value);
    if (loss) throw fieldError('invalid_request', formatPath(path), `is ${loss}, which JSON cannot carry`);
    if (typeof value !== 'object' || value === null) return;
    // It stops at the limit, so a cycle or a hostile nesting costs nothing.
    if (path.length - at.length === maxDepth)
      throw fieldError('too_large', formatPath(at), `nests deeper than the limit of ${maxDepth} levels`);
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      path.push(key);
      check(Reflect.get(value, key));
      path.pop();
    }
  };
  check(root);
  return JSON.stringify(root) ?? 'null';
}

function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown } | null | undefined)?.toJSON === 'function';
}

/** What the value is, if JSON would not keep it. */
function lossOf(value: unknown): string | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === 'bigint') return 'a BigInt';
  if (typeof value === 'function' || typeof value === 'symbol') return `a ${typeof value}`;
  if (typeof value !== 'object' || value === null || Array.isArray(value) || isJsonObject(value))
    return undefined;
  return hidesState(value) ? `an instance of ${value.constructor.name || 'a class'}` : undefined;
}

/** JSON takes an instance's own fields. A built-in type, a getter or a lack of fields shows that it holds more. */
function hidesState(instance: object): boolean {
  if (Object.prototype.toString.call(instance) !== '[object Object]') return true;
  let prototype = Object.getPrototypeOf(instance) as object;
  // The end of the chain is `Object.prototype`, perhaps that of another realm.
  for (; Object.getPrototypeOf(prototype) !== null; prototype = Object.getPrototypeOf(prototype) as object) {
    const hasGetter = Object.values(Object.getOwnPropertyDescriptors(prototype)).some(
      (each) => 'get' in each,
    );
    if (hasGetter || Object.keys(instance).length === 0) return true;
  }
  return false;
}

/** A copy of a JSON value with each string replaced. Keys stay as they are, so a replacement can add no field. */
export function mapStrings(value: unknown, replace: (text: string) => unknown): unknown {
  if (typeof value === 'string') return replace(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, replace));
  // Spreading defines own properties, so a `__proto__` key stays data.
  const copy: Record<string, unknown> = { ...value };
  for (const key of Object.keys(copy)) copy[key] = mapStrings(copy[key], replace);
  return copy;
}
