import type { Change } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { makeDue } from '../work/leases.ts';
import { type OpenRun, loadRun, saveRun } from './open-run.ts';

// When an accepted run may start: at its time, and once it is first in the queue of its concurrency key. That queue is
// a set of the key's open runs. Ids sort by age, so the least is the next.

function keyQueueOf({ keys }: Change, { owner, runtime, rare }: OpenRun): string {
  return `${keys.keyQueue}${owner}\n${runtime}\n${rare.concurrencyKey}`;
}

/** Makes a run due, unless it must wait for its key. The caller saves it. */
export function makeReady(change: Change, run: OpenRun, priority?: number): void {
  const { rare } = run;
  if (rare.concurrencyKey !== undefined && rare.keyPlace === undefined) {
    const queue = keyQueueOf(change, run);
    rare.keyPlace = change.isBelow(membersOf(queue), 1) ? 'first' : 'behind';
    change.addMember(queue, run.id);
  }
  const { notBefore = 0, keyPlace } = rare;
  rare.wait = undefined;
  if (keyPlace === 'behind') return;
  if (notBefore > change.now)
    rare.wait = {
      kind: run.trigger === 'schedule' ? 'jitter' : run.trigger === 'event' ? 'debounce' : 'not_due',
    };
  makeDue(change, run.work, Math.max(notBefore, change.now), priority);
}

/** For a run that has ended. This may change the record of the next, so a caller must not hold a copy of that. */
export function leaveKeyQueue(change: Change, run: OpenRun): void {
  const { keyPlace } = run.rare;
  if (keyPlace === undefined) return;
  const queue = keyQueueOf(change, run);
  run.rare.keyPlace = undefined;
  change.removeMember(queue, run.id);
  const [id] = keyPlace === 'first' ? change.members(queue, { limit: 1 }) : [];
  const next = id === undefined ? undefined : loadRun(change, id);
  if (!next) return;
  next.rare.keyPlace = 'first';
  makeReady(change, next);
  saveRun(change, next);
}
