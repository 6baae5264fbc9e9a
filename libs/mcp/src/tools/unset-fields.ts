import { isJsonObject } from '@tickwright/core';

/** The part of JSON Schema that the tools' own inputs are described in. */
export interface Shape {
  type?: string;
  anyOf?: Shape[];
  items?: Shape;
  properties?: Record<string, Shape>;
  required?: string[];
}

/**
 * A model in strict mode must send every field, and sends null for those that it means to leave out.
 * Only declared fields go, so a null in a user's own JSON stays.
 */
export function withoutUnsetFields(value: unknown, shape: Shape): unknown {
  if (shape.anyOf) return shape.anyOf.reduce(withoutUnsetFields, value);
  const { items, properties, required = [] } = shape;
  if (items && Array.isArray(value)) return value.map((item) => withoutUnsetFields(item, items));
  if (!properties || !isJsonObject(value)) return value;
  const fields = Object.entries(value).flatMap(([name, given]): [string, unknown][] => {
    const field = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!field) return [[name, given]];
    const isUnset = given === null && !required.includes(name);
    return isUnset ? [] : [[name, withoutUnsetFields(given, field)]];
  });
  return Object.fromEntries(fields);
}
