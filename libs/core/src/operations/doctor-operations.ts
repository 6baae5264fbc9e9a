import { z } from 'zod';
import { OPERATORS, type Operation, noInput } from './operation.ts';

const findingSchema = z.object({
  check: z.string(),
  status: z.enum(['ok', 'warn', 'fail']),
  message: z.string(),
  fix: z.string().optional().describe('What to do, unless it is ok'),
});
export type DoctorFinding = z.infer<typeof findingSchema>;

export const doctorOperations = {
  check: {
    method: 'GET',
    path: '/v1/doctor',
    summary: "Check Redis's settings, the clocks, the workers and overdue work",
    roles: OPERATORS,
    input: noInput,
    output: z.object({ items: z.array(findingSchema) }),
  },
} as const satisfies Record<string, Operation>;
