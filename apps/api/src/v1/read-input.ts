import {
  type JsonObject,
  type Operation,
  TickwrightError,
  dryRunField,
  fieldError,
  isJsonObject,
  parseInput,
  takesQuery,
} from '@tickwright/core';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { type JsonSchema, fieldsOf } from './json-schema.ts';

type Query = Record<string, string | string[]>;
type Reader<Input> = (request: Pick<FastifyRequest, 'query' | 'body'>) => Input;

/** Gathers an operation's input from a request. The engine validates it. */
export function inputReader(operation: Operation): Reader<unknown> {
  const read = takesQuery(operation) ? queryReader(operation.input) : readBody;
  if (operation.method === 'GET' || fieldsOf(operation.input).has('dryRun')) return read;
  return (request) => {
    const input = read(request);
    if (isJsonObject(input) && 'dryRun' in input) {
      throw fieldError('invalid_request', 'dryRun', 'this operation has no dry run; nothing was done');
    }
    return input;
  };
}

/** Gives each value the type that the schema expects. What does not fit stays text, for the schema to refuse. */
export function queryReader(schema: z.ZodType): Reader<JsonObject> {
  const fields = fieldsOf(schema);
  return ({ query, body }) => {
    // Ignoring it would carry out a DELETE whose body asks for a dry run.
    if (body !== undefined && !(isJsonObject(body) && Object.keys(body).length === 0)) {
      throw new TickwrightError('invalid_request', 'this route takes no body; use the query string');
    }
    const input = new Map<string, unknown>();
    for (const [name, text] of Object.entries(query as Query)) {
      // An object's fields come as `metadata[order]=42`.
      const [, outer = '', inner = ''] = /^(\w+)\[(.*)\]$/s.exec(name) ?? [];
      const earlier = input.get(outer) ?? {};
      if (fields.get(outer)?.type === 'object' && isJsonObject(earlier))
        input.set(outer, { ...earlier, [inner]: text });
      else input.set(name, convert(text, fields.get(name)));
    }
    return Object.fromEntries(input);
  };
}

function convert(text: string | string[], { type, items }: JsonSchema = {}): unknown {
  if (type === 'array') return [text].flat().map((item) => convert(item, items as JsonSchema));
  if (Array.isArray(text)) return text;
  if (type === 'boolean' && /^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  if ((type === 'integer' || type === 'number') && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  return text;
}

const writeQuerySchema = z.strictObject(dryRunField);
const readWriteQuery = queryReader(writeQuerySchema);

function readBody({ query, body = {} }: Pick<FastifyRequest, 'query' | 'body'>): unknown {
  const { dryRun } = parseInput(writeQuerySchema, readWriteQuery({ query, body: undefined }));
  return dryRun && isJsonObject(body) ? { ...body, dryRun } : body;
}
