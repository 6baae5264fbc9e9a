import { z } from 'zod';

export type JsonSchema = z.core.JSONSchema.BaseSchema;

export function jsonSchemaOf(schema: z.ZodType, io: 'input' | 'output'): JsonSchema {
  const json: JsonSchema = z.toJSONSchema(schema, { io, unrepresentable: 'any' });
  delete json.$schema;
  return json;
}

/** The top-level fields of an input, by name. */
export function fieldsOf(input: z.ZodType): Map<string, JsonSchema> {
  const { properties = {} } = jsonSchemaOf(input, 'input');
  return new Map(Object.entries(properties as Record<string, JsonSchema>));
}
