import { z } from 'zod';

/** What Tickwright reports about itself. Each type adds its own fields. */
export const activitySchema = z.looseObject({
  id: z.string().describe('Pass it as `after`, or as Last-Event-ID, to go on from here'),
  type: z
    .string()
    .describe('Such as task.started or step.failed; activity.gap says that some were dropped unread'),
  at: z.string(),
  owner: z.string().optional(),
  runtime: z.string().optional(),
  taskId: z.string().optional(),
  runId: z.string().optional(),
  status: z.string().optional(),
  error: z.string().optional(),
  step: z.number().optional(),
  part: z.number().optional().describe("The index of the step's item, branch or call"),
  name: z.string().optional().describe("The name of a durable tool's call"),
  progress: z.unknown().optional().describe('In step.progress: what the tool reported'),
  summary: z.string().optional().describe("The start of a step's output"),
});
export type Activity = z.infer<typeof activitySchema>;

export interface FollowOptions {
  /** The id of the last activity seen. Default: from now. */
  after?: string;
  taskId?: string;
  runId?: string;
  types?: readonly string[];
  /** Hears a listener's own errors and a refusal that ends the subscription. */
  onError?: (error: unknown) => void;
}

export interface Subscription {
  close(): Promise<void>;
}

/** Resolves once it is following. The listener is awaited, so a slow one only slows itself. */
export type Follow = (
  listener: (activity: Activity) => unknown,
  options?: FollowOptions,
) => Promise<Subscription>;
