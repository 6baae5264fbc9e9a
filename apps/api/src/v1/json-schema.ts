import { z } from 'zod';

export type JsonSchema = z.core.JSONSchema.BaseSchema;

/** `refOf` gives the reference that stands for a schema inside this one, if there is one. */
export function jsonSchemaOf(
  schema: z.core.$ZodType,
  io: 'input' | 'output',
  refOf?: (inner: z.core.$ZodType) => string | undefined,
): JsonSchema {
  const json: JsonSchema = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override: ({ zodSchema, jsonSchema }) => {
      const $ref = zodSchema === schema ? undefined : refOf?.(zodSchema);
      if ($ref === undefined) return;
      for (const keyword of Object.keys(jsonSchema)) Reflect.deleteProperty(jsonSchema, keyword);
      jsonSchema.$ref = $ref;
    },
  });
  delete json.$schema;
  return json;
}

/** The top-level fields of an input, by name. */
export function fieldsOf(input: z.ZodType): Map<string, JsonSchema> {
  const { properties = {} } = jsonSchemaOf(input, 'input');
  return new Map(Object.entries(properties as Record<string, JsonSchema>));
}
