import { SYSTEM_OWNER } from '@tickwright/core';
import type { Change } from '../change/change.ts';
import { stopRun } from './end-run.ts';
import { deleteRun, peekRow } from './history.ts';
import { loadRun } from './open-run.ts';
import { expiryOf } from './retention.ts';
import { dropWholeOutput, loadBody } from './run-body.ts';
import { isIndexedAsUnknown } from './unknown-runs.ts';

// A task's retention removes its runs. Those with no task each have a time of their own.

const EXPIRY_PAGE = 100;

/** Drops a page of the whole outputs, and of the runs with no task, that are past their age. True if there may be more. */
export function expireRuns(change: Change): boolean {
  const { keys, now } = change;
  const due = change.peek(() => change.scored(keys.runExpiries, { max: now, limit: EXPIRY_PAGE }));
  for (const [id] of due) {
    const [row, body] = [peekRow(change, id), loadBody(change, id)];
    // A run that is resumed meanwhile loses its score.
    if ((change.score(keys.runExpiries, id) ?? Infinity) > now) continue;
    dropWholeOutput(change, body?.owner ?? SYSTEM_OWNER, id);
    if (!body || row.taskId !== '') continue;
    const expiry = expiryOf(change, row, isIndexedAsUnknown(change, id));
    if (expiry > now) change.addMember(keys.runExpiries, id, expiry);
    else deleteRun(change, body, id);
  }
  return due.length === EXPIRY_PAGE;
}

/** Deletes up to `limit` of an owner's runs that have no task, open ones included. A parent goes before its children, so it starts no more. */
export function eraseRuns(
  change: Change,
  { owner, after, limit }: { owner: string; after: string; limit: number },
): { erased: number; after?: string } {
  const ids = change.members(change.keys.ownerRuns + owner, { min: `(${after}`, limit });
  let erased = 0;
  for (const id of ids) {
    const [open, row] = [loadRun(change, id), peekRow(change, id), loadBody(change, id)];
    if (open ? open.taskId !== undefined : row.taskId !== '') continue;
    if (open) stopRun(change, undefined, open, 'cancelled');
    deleteRun(change, { owner }, id);
    erased += 1;
    // It may have had megabytes of steps to read.
    if (open?.spills) return { erased, after: id };
  }
  return { erased, after: ids[limit - 1] };
}
