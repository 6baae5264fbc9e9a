import {
  type JsonObject,
  type Path,
  TickwrightError,
  fieldError,
  formatPath,
  isJsonObject,
  messageOf,
  parseCallerJson,
} from '@tickwright/core';

/** The part of JSON Schema that the tools' own inputs are described in. */
export interface Shape {
  type?: string;
  anyOf?: Shape[];
  items?: Shape;
  properties?: Record<string, Shape>;
  required?: string[];
}

const NUMBER = /^-?\d{1,15}(?:\.\d{1,15})?$/;

/**
 * A model's arguments as the schema has them. Models fill the fields that they mean to leave out, and put values in
 * quotes. Only declared fields are touched, so a user's own JSON stays as it is.
 */
export function readArguments(given: unknown, shape: Shape): unknown {
  return isBlank(given ?? null, shape) ? {} : read(given, shape, []);
}

function read(given: unknown, shape: Shape, path: Path): unknown {
  const value = asDeclaredType(given, shape, path);
  const items = formOf(shape, 'array')?.items;
  if (items && Array.isArray(value)) return value.map((item, index) => read(item, items, [...path, index]));
  const object = formOf(shape, 'object');
  return object && isJsonObject(value) ? readFields(value, object, path) : value;
}

function readFields(fields: JsonObject, { properties, required = [] }: Shape, path: Path): JsonObject {
  if (!properties) return fields;
  const entries = Object.entries(fields).flatMap(([name, given]): [string, unknown][] => {
    const field = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!field) return [[name, given]];
    const value = read(given, field, [...path, name]);
    return isBlank(value, field) && !required.includes(name) ? [] : [[name, value]];
  });
  return Object.fromEntries(entries);
}

function formOf(shape: Shape, type: string): Shape | undefined {
  return (shape.anyOf ?? [shape]).find((form) => form.type === type);
}

/** `forEach: []` and `approval: {}` are not blank: without them, a step would call its tool once, or unasked. */
function isBlank(value: unknown, shape: Shape): boolean {
  if (Array.isArray(value)) return value.length === 0 && formOf(shape, 'array') !== undefined;
  if (!isJsonObject(value)) return value === null || value === '';
  const object = formOf(shape, 'object');
  return object !== undefined && !object.required?.length && Object.keys(value).length === 0;
}

/** Whatever has no plain reading is left for the schema to refuse. */
function asDeclaredType(value: unknown, shape: Shape, path: Path): unknown {
  if (shape.type === 'string') return Number.isSafeInteger(value) ? String(value) : value;
  if (typeof value !== 'string') return value;
  const text = value.trim();
  if (shape.type === 'integer' || shape.type === 'number') return NUMBER.test(text) ? Number(text) : value;
  if (shape.type === 'boolean') return /^(?:true|false)$/i.test(text) ? text.toLowerCase() === 'true' : value;
  const takesJson = formOf(shape, 'object') ?? formOf(shape, 'array');
  return takesJson && /^[{[]|^null$/.test(text) ? parseJsonText(text, path) : value;
}

function parseJsonText(text: string, path: Path): unknown {
  try {
    return parseCallerJson(text, path);
  } catch (error) {
    if (error instanceof TickwrightError) throw error;
    const message = `is a string that holds no JSON (${messageOf(error)}); send the value itself`;
    throw fieldError('invalid_request', formatPath(path), message);
  }
}
