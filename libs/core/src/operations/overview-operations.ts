import { z } from 'zod';
import { nameSchema } from '../input/text.ts';
import {
  countsRangeSchema,
  loadSchema,
  runCountsSchema,
  taskDigestSchema,
} from '../overview/overview-schema.ts';
import { OPERATORS, type Operation, noInput } from './operation.ts';

export const overviewOperations = {
  runs: {
    method: 'GET',
    path: '/v1/overview/runs',
    summary: "Count all owners' runs and their lateness: the last hour by minute, or the last day by hour",
    roles: OPERATORS,
    input: z.strictObject({ range: countsRangeSchema.default('hour') }),
    output: z.object({ items: z.array(runCountsSchema) }),
  },
  load: {
    method: 'GET',
    path: '/v1/overview/load',
    summary: "Count the ticks of all owners' cron tasks in the coming 24 hours",
    roles: OPERATORS,
    input: noInput,
    output: loadSchema,
  },
  tasks: {
    method: 'GET',
    path: '/v1/overview/tasks',
    summary: 'Sum up tasks: schedule in words, next fires, why and recent outcomes; unknown ids are left out',
    roles: OPERATORS,
    input: z.strictObject({ ids: z.array(nameSchema(200)).max(100, 'is over the limit of 100') }),
    output: z.object({ items: z.array(taskDigestSchema) }),
  },
} as const satisfies Record<string, Operation>;
