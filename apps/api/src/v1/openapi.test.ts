import { Validator } from '@seriousme/openapi-schema-validator';
import { allOperations } from '@tickwright/core';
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
