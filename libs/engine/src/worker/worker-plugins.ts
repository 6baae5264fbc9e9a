import { eventInputSchema, parseInput } from '@tickwright/core';
import { type Fleet, type Plugin, type RunningPlugin, startPlugins } from '@tickwright/runtime';
import { sendEvent } from '../events/send-event.ts';
import { seatOn } from '../fleet/seat.ts';
import type { Crew } from './crew.ts';
import { Duties } from './duties.ts';

export async function startWorkerPlugins(
  { store, catalogue, runtimes }: Crew,
  plugins: readonly Plugin[],
): Promise<RunningPlugin> {
  const duties = new Duties(store.reportTrouble);
  const fleet: Fleet = {
    leaderLock: (name) => seatOn(store, name),
    repeat: (name, pass) => duties.every(store.settings.lease / 3, name, pass),
    sendEvent: async (runtimeId, event) =>
      sendEvent(
        { store, catalogue, caller: { role: 'service', runtimes: [runtimeId] } },
        parseInput(eventInputSchema, event),
      ),
  };
  const running = await startPlugins(plugins, { runtimes: runtimes.all, log: store.log, fleet }).catch(
    (error: unknown) => {
      duties.stop();
      throw error;
    },
  );
  return {
    close() {
      duties.stop();
      return running.close();
    },
  };
}
