import { SYSTEM_OWNER, fieldError } from '@tickwright/core';
import { writeActivity } from '../activity.ts';
import { parseOptional } from '../columns.ts';
import { writeRunCounts } from '../runs/run-counts.ts';
import { LEEWAY, isWithinQuota, withinQuota } from '../storage/budget.ts';
import { OVERHEAD, chargeFor } from '../storage/charges.ts';
import { packDeliveries } from '../work/outbox.ts';
import { Change, type Job, type Partition, type Reader, type Transition } from './change.ts';
import type { Commit } from './commands.ts';
import type { Snapshot } from './snapshot.ts';

/** Makes a caller's repeat of a request get the first result. */
export interface Idempotency {
  key: string;
  fingerprint: string;
  /** Which of the changes of one request this is. */
  part?: number;
  /** How long it holds, in milliseconds. Default: the `idempotencyWindow` setting. */
  window?: number;
  /** Who is charged for remembering it. */
  owner?: string;
}

/** A result with `refused` is not remembered for a repeat. */
export interface Proposal<Args = never, Result = unknown> {
  transition: Transition<Args, Result>;
  args: Args;
  once?: Idempotency;
  admitsWork?: boolean;
}

export type Decision =
  | { commit: Commit; jobs: Job[]; results: unknown[] }
  /** One threw. That counts only if what it read still holds, so the commit has the expectations and no writes. */
  | { commit: Commit; failure: { index: number; error: unknown } };

/**
 * Runs the transitions in turn, each seeing the writes of those before it, and makes one commit of them all.
 * Undefined when the snapshot lacks something that they read. Once they have written `mostBytes`, the rest are left out.
 */
export function decide(
  snapshot: Snapshot,
  partition: Partition,
  proposals: readonly Proposal[],
  mostBytes = Infinity,
): Decision | undefined {
  if (!snapshot.hasRead && lacksFirstReads(snapshot, partition, proposals)) return undefined;
  const change = new Change(snapshot, partition);
  const results: unknown[] = [];
  for (const [index, proposal] of proposals.entries()) {
    if (change.written + change.activityBytes > mostBytes) break;
    try {
      results.push(
        proposal.once
          ? applyOnce(change, proposal, proposal.once)
          : proposal.transition(change, proposal.args),
      );
    } catch (error) {
      if (snapshot.misses === 0)
        return { commit: { ...change.toCommit(), writes: [] }, failure: { index, error } };
    }
  }
  packDeliveries(change);
  if (snapshot.misses > 0) return undefined;
  writeRunCounts(change);
  writeActivity(change);
  return { commit: change.toCommit(), jobs: change.jobs, results };
}

/** They are asked of a change of their own, so that the commit expects none of them. */
function lacksFirstReads(snapshot: Snapshot, partition: Partition, proposals: readonly Proposal[]): boolean {
  if (!proposals[0]?.transition.firstReads) return false;
  const change = new Change(snapshot, partition);
  for (const { transition, args, once } of proposals) {
    if (once) earlierResult(change, once);
    transition.firstReads?.(change, args);
  }
  return snapshot.misses > 0;
}

/** The result that an earlier try of the request got, if there was one. */
export function earlierResult(reader: Reader, { key, fingerprint, part = 0 }: Idempotency): unknown {
  const stored = reader.field(reader.keys.idempotency + key, 'fingerprint');
  const result = reader.field(reader.keys.idempotency + key, String(part));
  if (stored === undefined || stored === fingerprint) return parseOptional(result);
  throw fieldError(
    'invalid_request',
    'Idempotency-Key',
    'was already used for a different request; send a new one',
  );
}

function applyOnce(change: Change, { transition, args, admitsWork }: Proposal, once: Idempotency): unknown {
  const earlier = earlierResult(change, once);
  if (earlier !== undefined) return earlier;
  const result = transition(change, args);
  if (typeof result === 'object' && result && 'refused' in result) return result;
  const { owner = SYSTEM_OWNER } = once;
  if (admitsWork) withinQuota(change, owner, () => remember(change, once, owner, result), LEEWAY);
  // An owner who is far past its quota can still pause and cancel, but must not fill Redis by doing so.
  else if (owner === SYSTEM_OWNER || isWithinQuota(change, owner, LEEWAY))
    remember(change, once, owner, result);
  return result;
}

function remember(change: Change, once: Idempotency, owner: string, result: unknown): void {
  const { fingerprint, part = 0, window = change.settings.idempotencyWindow } = once;
  const [key, json] = [change.keys.idempotency + once.key, JSON.stringify(result)];
  const isFirst = change.field(key, 'fingerprint') === undefined;
  if (isFirst) {
    change.setField(key, 'fingerprint', fingerprint);
    change.send('PEXPIRE', key, String(window));
  }
  change.setField(key, String(part), json);
  chargeFor(change, owner, 'requests', Buffer.byteLength(json) + (isFirst ? OVERHEAD.request : 0), window);
}

/** Uses up the Idempotency-Key of a request that has nothing to do, so that its repeat does nothing either. */
export function changeNothing(): string {
  return 'changed';
}
