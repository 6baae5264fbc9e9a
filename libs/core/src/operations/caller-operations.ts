import { z } from 'zod';
import { roleSchema } from '../access/caller.ts';
import { ANYONE, type Operation, noInput } from './operation.ts';

export const callerOperations = {
  get: {
    method: 'GET',
    path: '/v1/caller',
    summary: 'Tell the caller its role, the owner that it acts for and the runtimes that it may use',
    roles: ANYONE,
    input: noInput,
    output: z.object({
      role: roleSchema,
      owner: z.string().optional().describe('Absent when the call names none'),
      runtimes: z.array(z.string()).readonly().optional().describe('Absent when it may use every runtime'),
    }),
  },
} as const satisfies Record<string, Operation>;
