import { z } from 'zod';
import { type Routine, STEP_KINDS, type Step } from '../routines/routine-schema.ts';

const nameFields = {
  kind: z.enum(STEP_KINDS),
  name: z.string().optional().describe('The tool or the routine that it calls'),
  id: z.string().optional(),
  isLoop: z.literal(true).optional(),
};

export const stepOutlineSchema = z.object({
  ...nameFields,
  branches: z.array(z.object(nameFields)).optional(),
});

/** What a step is called, without its params. */
export type StepOutline = z.infer<typeof stepOutlineSchema>;

export function outlineOfStep(step: Step): StepOutline {
  return {
    kind: STEP_KINDS.find((kind) => step[kind] !== undefined) ?? 'tool',
    name: step.tool ?? step.call,
    id: step.id,
    isLoop: step.forEach === undefined ? undefined : true,
    branches: (step.parallel as Routine | undefined)?.map(outlineOfStep),
  };
}
