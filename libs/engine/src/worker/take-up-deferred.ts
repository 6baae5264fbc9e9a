import { oneAtATime } from '@tickwright/runtime';
import { type DeferredRun, listDeferredRuns } from '@tickwright/state';
import type { Intake } from './intake.ts';
import type { WorkerContext } from './worker-context.ts';

const PAGE_SIZE = 100;

/**
 * Claims deferred runs whenever this worker has made room. Returns one pass, to be called now and then for the runs
 * that other workers deferred.
 */
export function takeUpDeferredRuns(
  { store, shares }: WorkerContext,
  intakes: readonly Intake[],
): () => Promise<void> {
  /** Gives each owner a page at most, so that a long list costs no more than a short one. */
  async function* runsByOwner({ lane }: Intake): AsyncGenerator<[string, DeferredRun[]]> {
    let after: string | undefined;
    do {
      const page = await store.view(lane.partition, (reader) =>
        listDeferredRuns(reader, lane.pool, PAGE_SIZE, after),
      );
      for (const owner of new Set(page.map((run) => run.owner)))
        yield [owner, page.filter((run) => run.owner === owner)];
      after = page[PAGE_SIZE - 1]?.owner;
    } while (after !== undefined);
  }

  const pass = oneAtATime(async () => {
    const waiting = new Set<string>();
    let taken = 0;
    for (const intake of intakes) {
      if (intake.isStopping) return;
      for await (const [owner, runs] of runsByOwner(intake)) {
        waiting.add(owner);
        const ids = shares.fitting(owner, runs).map(({ id }) => id);
        if (ids.length > 0) taken += await intake.takeUp(ids);
        // The end of any of this owner's runs must bring the next pass, also if another worker deferred these.
        if (ids.length < runs.length && shares.isAtSlotShare(owner)) shares.crowded.add(owner);
      }
    }
    for (const owner of shares.crowded) if (!waiting.has(owner)) shares.crowded.delete(owner);
    if (taken > 0) shares.onRoom?.();
  });

  shares.onRoom = () => {
    pass().catch((error: unknown) => {
      if (!intakes[0]?.isStopping) store.reportTrouble('deferred runs could not be taken up', error);
    });
  };
  return pass;
}
