import { SECOND, formatDuration, quote, splitRuntimeId } from '@tickwright/core';
import { type FireEnding, type Firing, outcomeOfError } from '@tickwright/state';
import { listWorkers } from '../operations/catalogue.ts';
import type { Store } from '../store/store.ts';

/** Short while a peer may have the hook. Otherwise it grows, so that waiting costs little. */
const HAND_BACK_DELAY = { least: 100, most: 5 * SECOND };

async function mayAnyWorkerHaveIt(store: Store, { record }: Firing, lacking: string[]): Promise<boolean> {
  const { base } = splitRuntimeId(record.runtime);
  return (await listWorkers(store)).some(
    ({ pools, runtimes }) =>
      pools.includes(record.pool) &&
      runtimes.some(({ id, version }) => id === base && !lacking.includes(version)),
  );
}

/**
 * For a worker that lacks the hook, at this `version` of the runtime or with none. In a deploy a peer may have it,
 * so the fire is dropped only after a wait, and only once every live version has been found without it.
 */
export async function handBackOrDrop(store: Store, firing: Firing, version?: string): Promise<FireEnding> {
  const { fire, hookId, runtime } = firing.record;
  const { missingHookWait } = store.settings;
  const now = store.now();
  const { since = now, versions = [] } = fire.missing ?? {};
  const lacking = version === undefined || versions.includes(version) ? versions : [...versions, version];
  const waited = (await mayAnyWorkerHaveIt(store, firing, lacking)) ? 0 : now - since;
  if (waited >= missingHookWait) {
    const error = `for ${formatDuration(missingHookWait)} no worker had the ${firing.body.hookEvent} hook ${quote(hookId)} of ${runtime}`;
    return { status: 'dropped', outcome: outcomeOfError(firing, error, fire.isUnknown) };
  }
  const delay = Math.min(Math.max(Math.floor(waited / 4), HAND_BACK_DELAY.least), HAND_BACK_DELAY.most);
  const missing = { since, versions: lacking };
  return { again: { due: now + delay, fire: { ...fire, missing } } };
}
