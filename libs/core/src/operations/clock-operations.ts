import { z } from 'zod';
import { ANYONE, type Operation, noInput } from './operation.ts';

export const clockOperations = {
  get: {
    method: 'GET',
    path: '/v1/clock',
    summary: "Read Redis's clock, which dates events and decides what is due",
    roles: ANYONE,
    input: noInput,
    output: z.object({ now: z.string() }),
  },
} as const satisfies Record<string, Operation>;
