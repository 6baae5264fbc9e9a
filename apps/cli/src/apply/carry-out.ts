import type { Fault, Problem, SavedTask } from '@tickwright/core';
import { inBatches } from './batches.ts';
import { type Plan, type Planning, faultsIn } from './plan.ts';

/** Gives the new tasks' entries their ids. Returns what was refused after all, because the store changed meanwhile. */
export async function carryOut({ client, terminal }: Planning, { entries, pruned }: Plan): Promise<Fault[]> {
  // Cancelling first frees quota, and a task whose key was changed never runs under both.
  await inBatches(terminal, 'Cancelling', pruned, (batch) =>
    Promise.all(batch.map(({ id }) => client.tasks.cancel(id))),
  );
  const changed = entries.filter(({ action }) => action !== 'keep');
  return inBatches(terminal, 'Saving', changed, async (batch) => {
    const { items } = await client.tasks.registerBatch({ tasks: batch.map(({ task }) => task) });
    return batch.flatMap((entry, at) => {
      const reply = items[at] as SavedTask | Problem;
      if ('code' in reply) return faultsIn(entry.field, reply);
      entry.id = reply.id;
      return [];
    });
  });
}
