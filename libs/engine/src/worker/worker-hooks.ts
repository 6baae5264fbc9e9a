import { operations, parseInput } from '@tickwright/core';
import { type HookServices, watchHooksFile } from '@tickwright/runtime';
import { hasStandingApproval } from '../operations/access/standing-approvals.ts';
import type { Catalogue } from '../operations/catalogue.ts';
import { handlers } from '../operations/handlers.ts';
import type { Store } from '../store/store.ts';
import type { WorkerContext } from './worker-context.ts';

/** A worker's hooks go through the same operations as a host's, with no API between. */
export function createHookServices(store: Store, catalogue: Catalogue): HookServices {
  return {
    schedule: async (owner, input) =>
      handlers.rewakes.schedule(
        { store, catalogue, caller: { role: 'admin', owner } },
        parseInput(operations.rewakes.schedule.input, input),
      ),
    hasStandingApproval: (runtimeId, tool, owner) => hasStandingApproval(store, runtimeId, tool, owner),
  };
}

/** Returns the way to stop. */
export function watchHooksFiles({ store, catalogue, runtimes, hookServices }: WorkerContext): () => void {
  const stops = runtimes.all.map((runtime) =>
    watchHooksFile(runtime, {
      runtimeId: runtime.config.id,
      log: store.log,
      now: () => store.now(),
      schedule: hookServices.schedule,
      cancelByHook: (hookId) =>
        handlers.rewakes.cancelByHook(
          { store, catalogue, caller: { role: 'admin' } },
          { runtime: runtime.config.id, hookId },
        ),
    }),
  );
  return () => {
    for (const stop of stops) stop();
  };
}
