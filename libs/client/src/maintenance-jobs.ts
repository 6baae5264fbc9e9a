import {
  type JsonObject,
  SYSTEM_OWNER,
  type SavedTask,
  type Task,
  type TaskInput,
  type Tickwright,
  fieldError,
  nameSchema,
  parseCron,
  parseInput,
  runtimeIdSchema,
  taskInputSchema,
} from '@tickwright/core';
import { z } from 'zod';

export interface MaintenanceOptions extends Pick<
  TaskInput,
  'runtime' | 'overlap' | 'catchUp' | 'catchUpWindow' | 'pauseAfterFailures'
> {
  /** The host's tool. It is called with `params` and `workspaceId`. */
  tool: string;
  params?: JsonObject;
  /** For each attempt. Default `5m`. */
  timeout?: string;
  /** Default: the runtime's, else UTC. */
  timezone?: string;
  /** Spreads the workspaces that share a cron over this long. */
  jitter?: string;
}

export interface MaintenanceJobs {
  /** Creates the workspace's task or changes its cron. With the same cron it changes nothing. */
  register(workspaceId: string, cron: string): Promise<SavedTask>;
  /** Whether there was a task to cancel. */
  unregister(workspaceId: string): Promise<boolean>;
  /** Also true while the task is paused. */
  isRegistered(workspaceId: string): Promise<boolean>;
}

const identitySchema = z.object({ runtime: runtimeIdSchema, tool: nameSchema(200) });

/** Keeps one system-owned task per workspace for one tool of the host's. It takes an admin or a service key. */
export function createMaintenanceJobs(tickwright: Tickwright, options: MaintenanceOptions): MaintenanceJobs {
  const { tool, params, timeout, timezone, jitter, ...policies } = options;
  const { runtime } = parseInput(identitySchema, options);
  const { tasks } = tickwright.as(SYSTEM_OWNER);
  const keyPrefix = `maintenance:${JSON.stringify([runtime, tool])}:`;
  const room = (taskInputSchema.shape.key.unwrap().maxLength ?? Infinity) - keyPrefix.length;
  const keyOf = (workspaceId: string): string =>
    keyPrefix + parseInput(nameSchema(room), workspaceId, ['workspaceId']);
  const find = async (workspaceId: string): Promise<Task | undefined> =>
    (await tasks.list({ key: keyOf(workspaceId) })).items[0];

  return {
    async register(workspaceId, cron) {
      const key = keyOf(workspaceId);
      if (/\$step\.|\$\{\{/.test(workspaceId)) {
        const message = 'must not hold "$step." or "${{", which a routine would read as a template';
        throw fieldError('invalid_request', 'workspaceId', message);
      }
      // The API would report the same fault under schedule.cron, which the caller never wrote.
      parseCron(parseInput(z.string(), cron, ['cron']), timezone);
      return tasks.register({
        ...policies,
        key,
        name: `${tool} for ${workspaceId}`,
        schedule: { cron, timezone, jitter },
        routine: [{ tool, params: { ...params, workspaceId }, timeout }],
      });
    },
    async unregister(workspaceId) {
      const task = await find(workspaceId);
      if (task) await tasks.cancel(task.id);
      return task !== undefined;
    },
    isRegistered: async (workspaceId) => (await find(workspaceId)) !== undefined,
  };
}
