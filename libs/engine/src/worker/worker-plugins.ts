import { eventInputSchema, parseInput } from '@tickwright/core';
import { type Fleet, type Plugin, type RunningPlugin, startPlugins } from '@tickwright/runtime';
import { sendEvent } from '../operations/events.ts';
import { Loops } from './loops.ts';
import { leaderLock } from './maintenance.ts';
import type { WorkerContext } from './worker-context.ts';

export async function startWorkerPlugins(
  { store, catalogue, runtimes }: WorkerContext,
  plugins: readonly Plugin[],
): Promise<RunningPlugin> {
  const loops = new Loops(store);
  const fleet: Fleet = {
    leaderLock: (name) => leaderLock(store, name),
    repeat: (name, pass) => loops.every(store.settings.lease / 3, name, pass),
    sendEvent: async (runtimeId, event) =>
      sendEvent(
        { store, catalogue, caller: { role: 'service', runtimes: [runtimeId] } },
        parseInput(eventInputSchema, event),
      ),
  };
  const running = await startPlugins(plugins, { runtimes: runtimes.all, log: store.log, fleet }).catch(
    (error: unknown) => {
      loops.stop();
      throw error;
    },
  );
  return {
    close() {
      loops.stop();
      return running.close();
    },
  };
}
