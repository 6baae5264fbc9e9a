import { SECOND, splitRuntimeId } from '@tickwright/core';
import type { MissingCode } from '@tickwright/state';
import { listWorkers } from '../operations/catalogue.ts';
import type { WorkerContext } from './worker-context.ts';

/** Short while a peer may have the code. Otherwise it grows, so that waiting costs little. */
const HAND_BACK_DELAY = { least: 100, most: 5 * SECOND };

/** What a run or a rewake's fire needs and this worker lacks. */
export interface Need {
  pool: string;
  runtime: string;
  /** The tool or the hook. A worker that lacks the whole runtime may not know. */
  name?: string;
  /** Only a worker at this version of the runtime will do, and none is waited for. */
  version?: string;
  /** What the workers that had it before have found. */
  missing: MissingCode | undefined;
}

export interface HandBack {
  due: number;
  missing: MissingCode;
}

/**
 * The one rule for code that a worker lacks. In a deploy a peer may have it, or be about to start, so the work is handed
 * back. Resolves to undefined once every live worker's code has been found without it for `missingHookWait`.
 */
export async function handBackForCode(
  { store, runtimes }: WorkerContext,
  { pool, runtime, missing, version, name = missing?.name }: Need,
): Promise<HandBack | undefined> {
  const workers = await listWorkers(store);
  const now = store.now();
  const { since = now, lacking: earlier = [] } = (missing?.name ?? name) === name ? (missing ?? {}) : {};
  const mine = runtimes.resolve(runtime)?.fingerprint;
  const lacking = mine === undefined || earlier.includes(mine) ? earlier : [...earlier, mine];
  const { base } = splitRuntimeId(runtime);
  const mayPeerHaveIt = workers
    .flatMap((worker) => (worker.pools.includes(pool) ? worker.runtimes : []))
    .some(
      (peer) =>
        peer.id === base && !lacking.includes(peer.fingerprint) && (version ?? peer.version) === peer.version,
    );
  if (mayPeerHaveIt) return { due: now + HAND_BACK_DELAY.least, missing: { name, lacking } };

  const waited = now - since;
  if (version !== undefined || waited >= store.settings.missingHookWait) return undefined;
  const delay = Math.min(Math.max(Math.floor(waited / 4), HAND_BACK_DELAY.least), HAND_BACK_DELAY.most);
  return { due: now + delay, missing: { name, since, lacking } };
}
