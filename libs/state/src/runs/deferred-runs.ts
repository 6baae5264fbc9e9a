import type { Change, Reader } from '../change/change.ts';
import type { OpenRun } from './open-run.ts';

// A run that a worker had no room for waits in its pool's list, by owner and then oldest first. No job carries it:
// a worker that has room reads the list and claims it. The caller saves the run.

export interface DeferredRun {
  id: string;
  owner: string;
  /** The memory that it needs. */
  bytes: number;
}

function entryOf({ id, owner, rare }: OpenRun): string {
  return `${owner}\t${id}\t${rare.neededBytes}`;
}

export function deferRun(change: Change, run: OpenRun, bytes: number): void {
  run.rare.neededBytes = bytes;
  change.addMember(change.keys.deferredRuns + run.work.pool, entryOf(run));
}

export function endDeferral(change: Change, run: OpenRun): void {
  if (run.rare.neededBytes === undefined) return;
  change.removeMember(change.keys.deferredRuns + run.work.pool, entryOf(run));
  run.rare.neededBytes = undefined;
}

export function listDeferredRuns(
  reader: Reader,
  pool: string,
  limit: number,
  afterOwner?: string,
): DeferredRun[] {
  const min = afterOwner === undefined ? undefined : `(${afterOwner}\n`;
  return reader.members(reader.keys.deferredRuns + pool, { min, limit }).map((member) => {
    const [owner = '', id = '', bytes] = member.split('\t');
    return { id, owner, bytes: Number(bytes) };
  });
}
