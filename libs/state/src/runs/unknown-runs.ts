import type { Change, Reader } from '../change/change.ts';
import type { OpenRun } from './open-run.ts';

// The index of the runs, open or ended, that have a call whose outcome is unknown.

export function indexAsUnknown(
  change: Change,
  { id, owner }: { id: string; owner: string },
  isUnknown: boolean,
): void {
  for (const key of [change.keys.unknownRuns, change.keys.ownerUnknownRuns + owner])
    if (isUnknown) change.addMember(key, id);
    else change.removeMember(key, id);
}

/** It writes only if the run is or was in the index. The caller saves the run. */
export function noteUnknown(change: Change, run: OpenRun, isUnknown: boolean): void {
  if (!isUnknown && !run.rare.hasUnknown) return;
  indexAsUnknown(change, run, isUnknown);
  run.rare.hasUnknown = isUnknown || undefined;
}

export function isIndexedAsUnknown(reader: Reader, id: string): boolean {
  return reader.score(reader.keys.unknownRuns, id) !== undefined;
}
