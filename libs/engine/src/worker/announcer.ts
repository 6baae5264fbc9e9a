import { type Runtime, oneAtATime } from '@tickwright/runtime';
import type { Catalogue } from '../fleet/catalogue.ts';
import type { Load, Presence } from '../fleet/presence.ts';
import type { Crew } from './crew.ts';

interface Announcer {
  announce: () => Promise<void>;
  stop(): void;
}

/** Gives the heartbeat, and beats at once when a runtime's tools change. */
export function startAnnouncer(
  { store, runtimes, catalogue }: Crew,
  presence: Presence,
  load: () => Load,
): Announcer {
  let isStopped = false;
  // In turn, so that an older list of tools never lands after a newer one.
  const announce = oneAtATime(async () => {
    const partial = runtimes.all.filter(({ isPartial }) => isPartial);
    await Promise.all(partial.map((runtime) => recallTools(catalogue, runtime)));
    if (!isStopped) await presence.announce(runtimes.all, load());
  });
  for (const runtime of runtimes.all) {
    runtime.onChange(() => {
      if (isStopped) return;
      announce().catch((error: unknown) =>
        store.reportTrouble('the catalogue could not be told of a change', error),
      );
    });
  }
  return { announce, stop: () => void (isStopped = true) };
}

async function recallTools(catalogue: Catalogue, runtime: Runtime): Promise<void> {
  const known = await catalogue.find(runtime.info.id);
  if (known) for (const source of runtime.sources.values()) source.recall(known.tools);
}
