import { z } from 'zod';
import { jsonObjectSchema } from '../input/json.ts';
import { routineInfoSchema } from '../routines/named-routine.ts';
import { taskDefaultsSchema } from '../tasks/task-schema.ts';

export const DEFAULT_POOL = 'default';

export const poolSchema = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,39}$/, 'takes up to 40 of a-z, 0-9, dash and underscore');

export const toolInfoSchema = z.object({
  name: z.string(),
  description: z.string().optional(),
  idempotent: z.boolean(),
  inputSchema: jsonObjectSchema.optional().describe('JSON Schema'),
  outputSchema: jsonObjectSchema.optional().describe('JSON Schema, if the tool declares its output'),
});
export type ToolInfo = z.infer<typeof toolInfoSchema>;

/** A runtime as the catalogue holds it. */
export const runtimeInfoSchema = z.object({
  id: z.string(),
  version: z.string(),
  pool: z.string(),
  tools: z.array(toolInfoSchema),
  routines: z.array(routineInfoSchema).optional(),
  taskDefaults: taskDefaultsSchema.optional(),
});
export type RuntimeInfo = z.infer<typeof runtimeInfoSchema>;

export const workerInfoSchema = z.object({
  id: z.string(),
  host: z.string(),
  pid: z.number(),
  pools: z.array(z.string()),
  runtimes: z.array(
    z.object({
      id: z.string(),
      version: z.string(),
      fingerprint: z.string().describe('Of its tools and hooks, whatever its version says'),
      routines: z.array(z.string()).optional().describe('The names of its routines'),
    }),
  ),
  concurrency: z.number(),
  running: z.number(),
  stopping: z.literal(true).optional().describe('It takes no more work, and waits for its calls to end'),
  clockSkewMs: z.number().describe("The worker's clock minus Redis's"),
  startedAt: z.string(),
  lastSeenAt: z.string(),
});
export type WorkerInfo = z.infer<typeof workerInfoSchema>;
