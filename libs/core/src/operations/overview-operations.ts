import { z } from 'zod';
import { nameSchema } from '../input/text.ts';
import {
  attentionSchema,
  countsRangeSchema,
  failingTaskSchema,
  loadSchema,
  runCountsSchema,
  taskDigestSchema,
} from '../overview/overview-schema.ts';
import { OPERATORS, type Operation, noInput, pageFields, pageOf } from './operation.ts';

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
    summary: "Count the ticks of all owners' tasks that will run in the coming 24 hours",
    roles: OPERATORS,
    input: noInput,
    output: loadSchema,
  },
  attention: {
    method: 'GET',
    path: '/v1/overview/attention',
    summary:
      "Count all owners' unknown outcomes and failing tasks, and list the pools in which nothing can start",
    roles: OPERATORS,
    input: noInput,
    output: attentionSchema,
  },
  failing: {
    method: 'GET',
    path: '/v1/overview/failing',
    summary:
      'List the active and paused tasks that have failed since their last success or resume, newest first',
    roles: OPERATORS,
    input: z.strictObject(pageFields),
    output: pageOf(failingTaskSchema),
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
