import { Validator } from '@seriousme/openapi-schema-validator';
import { allOperations, misfitsOf } from '@tickwright/core';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { describeApi } from './openapi.ts';

it('keeps the references of a recursive schema whole', async () => {
  const step = z.strictObject({ parallel: z.lazy(() => z.array(step)).optional() });
  const operation = { ...allOperations[0], input: z.strictObject({ routine: z.array(step) }), output: step };
  const text = JSON.stringify(describeApi([operation]));
  expect(text).toContain('"#/components/schemas/tasks.register.input/$defs/');
  expect(text).not.toMatch(/"\$ref":"#(?!\/components\/)/);
  expect(await new Validator().validate(JSON.parse(text))).toEqual({ valid: true });
});

it('describes a task and a run once, with examples that fit', async () => {
  const document = JSON.parse(JSON.stringify(describeApi()));
  const { schemas } = document.components;
  const replyOf = (path) => document.paths[path].get.responses[200].content['application/json'].schema;
  expect(replyOf('/v1/tasks/{id}')).toEqual({ $ref: '#/components/schemas/Task' });
  expect(schemas['runs.list.output'].properties.items.items).toEqual({ $ref: '#/components/schemas/Run' });
  expect(JSON.stringify(schemas).match(/"executionId":\{/g)).toHaveLength(1);
  expect(schemas.RunStep.properties.parts.items).toEqual({ $ref: '#/components/schemas/RunStep' });
  for (const { examples, ...schema } of [schemas.Task, schemas.SavedTask, schemas.Run, schemas.RunStep])
    expect(examples.map((example) => misfitsOf(schema, example))).toEqual(examples.map(() => []));
  expect(await new Validator().validate(document)).toEqual({ valid: true });
});
