import type { JsonObject } from '@tickwright/core';
import { z } from 'zod';

// zod has no public way to read a check, or to parse synchronously where it can. So package.json pins its version.

/** A field of the config that holds a schema. */
export function zodSchemaField(message: string): z.ZodType<z.ZodType> {
  return z.custom<z.ZodType>((value) => value instanceof z.ZodType, message);
}

/** `safeParse` would abandon a refinement that has begun, and leave its rejection unhandled. `safeParseAsync` always waits. */
export function parseOnce(
  schema: z.ZodType,
  value: unknown,
): z.core.ParsePayload | Promise<z.core.ParsePayload> {
  return schema._zod.run({ value, issues: [] }, { async: true });
}

/** What the catalogue shows, and registration checks. */
export function toJsonSchema(input: z.ZodType): JsonObject {
  return z.toJSONSchema(input, {
    io: 'input',
    unrepresentable: 'any',
    override: ({ zodSchema, jsonSchema, path }) => {
      const { def } = zodSchema._zod;
      if (def.type === 'object' && !def.catchall && !path.includes('allOf'))
        jsonSchema.additionalProperties = false;
      // JSON Schema cannot say "anything that converts", nor carry a pattern's flags.
      if ('coerce' in def && def.coerce) delete jsonSchema.type;
      if (def.checks?.some((check) => (check._zod.def as { pattern?: RegExp }).pattern?.flags))
        delete jsonSchema.pattern;
      // A format alone checks nothing, and this is the common one for which zod gives no pattern.
      if (jsonSchema.format === 'uri') jsonSchema.pattern ??= '^\\s*[A-Za-z][A-Za-z0-9+.-]*:';
    },
  });
}

/** For each kind of schema, the fields of its definition that hold the schemas of what it is given. */
const INNER_FIELDS: Partial<Record<string, string[]>> = {
  array: ['element'],
  tuple: ['items', 'rest'],
  record: ['valueType'],
  union: ['options'],
  optional: ['innerType'],
  nullable: ['innerType'],
  nonoptional: ['innerType'],
  default: ['innerType'],
  prefault: ['innerType'],
  readonly: ['innerType'],
};

/** The same schema with every `z.object` strict, since it would otherwise drop an unknown param in silence. */
export function refusingUnknownFields(root: z.ZodType): z.ZodType {
  const made = new Map<z.ZodType, z.ZodType>();

  function strict(schema: z.ZodType): z.ZodType {
    if (!made.has(schema)) made.set(schema, rebuild(schema, []));
    return made.get(schema) ?? schema;
  }

  function rebuild(schema: z.ZodType, leftOpen: string[]): z.ZodType {
    const def = schema.def as z.ZodType['def'] & JsonObject;
    // By descriptors, because a default is a getter that makes a fresh value for each parse.
    const changed = (changes: object): z.ZodType =>
      schema.clone(z.util.mergeDefs(def, changes) as typeof def);
    if (def.type === 'object') {
      const fields = def.shape as Record<string, z.ZodType>;
      const shape = {};
      for (const [name, field] of Object.entries(fields)) {
        // A getter, because a schema may contain itself.
        const get = (): z.ZodType => (leftOpen.includes(name) ? field : strict(field));
        Object.defineProperty(shape, name, { enumerable: true, configurable: true, get });
      }
      return changed({ shape, catchall: def.catchall ? strict(def.catchall as z.ZodType) : z.never() });
    }
    if (def.type === 'lazy') {
      const getter = (): z.ZodType => strict((def.getter as () => z.ZodType)());
      return schema.clone({ type: 'lazy', checks: def.checks, error: def.error, getter } as typeof def);
    }
    if (def.type === 'intersection') {
      // A field that both sides describe gets a part of its own fields from each.
      const [left, right] = [def.left, def.right] as [z.ZodType, z.ZodType];
      const shared = fieldNames(left).filter((name) => fieldNames(right).includes(name));
      const open = [...leftOpen, ...shared];
      return changed({ left: rebuild(left, open), right: rebuild(right, open) });
    }
    // What a preprocess step gives is the input that counts; that is how a tool takes a param's old name.
    const pipeSide = def.type === 'pipe' && ((def.in as z.ZodType).def.type === 'transform' ? 'out' : 'in');
    const names = (pipeSide ? [pipeSide] : (INNER_FIELDS[def.type] ?? [])).filter((name) => def[name]);
    const inner = names.map((name) => {
      const part = def[name] as z.ZodType | z.ZodType[];
      return [name, Array.isArray(part) ? part.map(strict) : strict(part)] as const;
    });
    return inner.length > 0 ? changed(Object.fromEntries(inner)) : schema;
  }

  return strict(root);
}

function fieldNames({ def }: z.ZodType): string[] {
  const { shape = {}, left, right } = def as { shape?: object; left?: z.ZodType; right?: z.ZodType };
  return left && right ? [...fieldNames(left), ...fieldNames(right)] : Object.keys(shape);
}
