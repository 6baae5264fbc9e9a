import {
  ANY_SIZE,
  type Call,
  type JsonObject,
  TickwrightError,
  boundedJson,
  fieldError,
  isJsonObject,
  notFound,
  pathParamsOf,
  takesQuery,
} from '@tickwright/core';

export interface ApiRequest {
  method: string;
  /** The path and the query string. */
  target: string;
  headers: Record<string, string>;
  body?: string;
}

export function requestFor(call: Call, owner: string | undefined): ApiRequest {
  const { operation, input, idempotencyKey } = call;
  if (!isJsonObject(input)) throw new TickwrightError('invalid_request', 'the input must be a plain object');
  const { method } = operation;
  const headers = ownerHeader(owner);
  if (takesQuery(operation)) return { method, target: pathOf(call) + queryOf(input), headers };

  headers['content-type'] = 'application/json';
  if (method === 'POST') headers['idempotency-key'] = encode('idempotencyKey', idempotencyKey ?? randomKey());
  return { method, target: pathOf(call), headers, body: bodyOf(input) };
}

export function ownerHeader(owner: string | undefined): Record<string, string> {
  return owner === undefined ? {} : { 'tickwright-owner': encode('owner', owner) };
}

export function queryOf(input: JsonObject): string {
  const pairs = Object.entries(input).flatMap(([field, given]) => {
    if (given === undefined) return [];
    if (field === 'metadata' && isJsonObject(given))
      return Object.entries(given).map(
        ([name, value]) => `${encode(field, `${field}[${name}]`)}=${encode(field, queryText(field, value))}`,
      );
    // A query string has no empty list, and leaving a filter out would match everything.
    const values: unknown[] = Array.isArray(given) && given.length > 0 ? given : [given];
    return values.map((value) => `${encode(field, field)}=${encode(field, queryText(field, value))}`);
  });
  return pairs.length > 0 ? `?${pairs.join('&')}` : '';
}

function queryText(field: string, value: unknown): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
  throw fieldError('invalid_request', field, 'must be text, a number, a boolean or a valid Date');
}

function pathOf({ operation, params }: Call): string {
  const names = pathParamsOf(operation);
  return operation.path.replace(/:(\w+)/g, (_, name: string) => {
    const value = params[names.indexOf(name)] ?? '';
    // A URL has no way to escape these: they would select another route.
    if (['', '.', '..'].includes(value)) throw notFound(name, value);
    return encode(name, value);
  });
}

/** Field by field, so that a refusal names the one that JSON cannot carry. */
function bodyOf(input: JsonObject): string {
  const members = Object.entries(input)
    .filter(([, value]) => value !== undefined)
    .map(([field, value]) => `${JSON.stringify(field)}:${boundedJson(value, [field], ANY_SIZE)}`);
  return `{${members.join(',')}}`;
}

function encode(field: string, text: string): string {
  try {
    return encodeURIComponent(text).replaceAll('%3A', ':');
  } catch {
    throw fieldError('invalid_request', field, 'must not hold half of a surrogate pair');
  }
}

/** `crypto.randomUUID` is missing from pages served over plain HTTP. */
function randomKey(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}
