import {
  type JsonObject,
  type NamedOperation,
  activitySchema,
  allOperations,
  followInputSchema,
  pathParamsOf,
  problemSchema,
  takesQuery,
} from '@tickwright/core';
import type { z } from 'zod';
import { PROBLEM_TYPE } from '../http/problems.ts';
import { fieldsOf, jsonSchemaOf } from './json-schema.ts';
import { describeOtherRoutes } from './openapi-other-routes.ts';
import { type Share, header, idempotencyHeader, ownerHeader, problemResponse } from './openapi-parts.ts';
import { SHARED_SCHEMAS } from './openapi-shared.ts';

export function describeApi(operations = allOperations): JsonObject {
  const schemas: JsonObject = {};
  const refOf = (schema: z.core.$ZodType): string | undefined => {
    const name = SHARED_SCHEMAS.get(schema)?.name;
    return name && `#/components/schemas/${name}`;
  };
  const store = (
    name: string,
    schema: z.core.$ZodType,
    io: 'input' | 'output',
    examples?: object[],
  ): JsonObject => {
    const $ref = `#/components/schemas/${name}`;
    // A recursive schema refers to itself from its own root, which is no longer the document's.
    schemas[name] = JSON.parse(
      JSON.stringify({ ...jsonSchemaOf(schema, io, refOf), examples }),
      (key, value: unknown) =>
        key === '$ref' && typeof value === 'string' ? value.replace(/^#(?!\/components\/)/, $ref) : value,
    );
    return { $ref };
  };
  for (const [schema, { name, examples }] of SHARED_SCHEMAS) store(name, schema, 'output', examples);
  const share: Share = (name, schema, io) =>
    SHARED_SCHEMAS.has(schema) ? { $ref: refOf(schema) } : store(name, schema, io);

  const paths: Record<string, JsonObject> = {};
  for (const operation of operations) {
    const path = operation.path.replace(/:(\w+)/g, '{$1}');
    (paths[path] ??= {})[operation.method.toLowerCase()] = describeOperation(operation, share);
  }
  paths['/v1/activity'] = { get: describeActivity(share) };
  Object.assign(paths, describeOtherRoutes(share));

  const problem = { [PROBLEM_TYPE]: { schema: share('Problem', problemSchema, 'output') } };
  return {
    openapi: '3.1.0',
    info: { title: 'Tickwright', version: '1' },
    security: [{ apiKey: [] }],
    paths,
    components: {
      schemas,
      responses: { Problem: { description: 'An RFC 9457 problem', content: problem } },
      securitySchemes: { apiKey: { type: 'http', scheme: 'bearer' } },
    },
  };
}

function describeOperation(operation: NamedOperation, share: Share): JsonObject {
  const { group, name, method, summary, roles, input, output, status = 200 } = operation;
  const id = `${group}.${name}`;
  const inQuery = takesQuery(operation);
  const reply = { 'application/json': { schema: share(`${id}.output`, output, 'output') } };
  const mayCreateNothing = status === 201 && fieldsOf(output).has('change');
  return {
    operationId: id,
    tags: [group],
    summary,
    description: `Roles: ${roles.join(', ')}.`,
    parameters: [
      ...pathParamsOf(operation).map((param) => ({
        name: param,
        in: 'path',
        required: true,
        schema: { type: 'string' },
      })),
      ...queryParameters(input).filter((parameter) => inQuery || parameter.name === 'dryRun'),
      ownerHeader,
      ...(method === 'POST' ? [idempotencyHeader] : []),
    ],
    requestBody: inQuery
      ? undefined
      : {
          required: !input.safeParse({}).success,
          content: { 'application/json': { schema: share(`${id}.input`, input, 'input') } },
        },
    responses: {
      [status]: { description: 'Success', content: reply },
      ...(mayCreateNothing ? { 200: { description: 'Nothing new was created', content: reply } } : {}),
      default: problemResponse,
    },
  };
}

function describeActivity(share: Share): JsonObject {
  const content = { 'text/event-stream': { schema: share('Activity', activitySchema, 'output') } };
  return {
    operationId: 'activity.follow',
    tags: ['activity'],
    summary: 'Follow what happens, as server-sent events',
    parameters: [
      ...queryParameters(followInputSchema),
      ownerHeader,
      header('Last-Event-ID', 'Where to resume; overrides `after`'),
    ],
    responses: {
      200: { description: 'The data of each event is one activity', content },
      default: problemResponse,
    },
  };
}

function queryParameters(input: z.ZodType): JsonObject[] {
  const { required = [] } = jsonSchemaOf(input, 'input');
  return [...fieldsOf(input)].map(([name, schema]) => ({
    name,
    in: 'query',
    required: required.includes(name),
    ...(schema.type === 'object' && { style: 'deepObject', explode: true }),
    schema,
  }));
}
