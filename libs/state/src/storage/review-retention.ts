import type { Change, Reader } from '../change/change.ts';
import { parseOptional } from '../columns.ts';
import { peekRow } from '../runs/history.ts';
import { expiryOf } from '../runs/retention.ts';
import { isIndexedAsUnknown } from '../runs/unknown-runs.ts';

// A task or a run notes when it may next expire, by the settings of that moment. So the settings are stamped on the
// partition, and lower ones start a review of all that is stored. Its cursor lets any worker go on with it.

const STAMP_FIELD = 'retention';
const CURSOR_FIELD = 'retentionReview';
/** Small, because each may have a page of rows to delete. */
const TASKS_PER_PAGE = 20;
const RUNS_PER_PAGE = 500;

/** Runs go by rising time of expiry, and then tasks from the newest down. */
export type ReviewCursor = { fromExpiry: number } | { beforeTask: string };

function stampOf({ settings }: Reader): number[] {
  const { historyRuns, historyAge, historyKeptRuns, succeededRunAge, wholeOutputAge } = settings;
  return [historyRuns, historyAge, historyKeptRuns, succeededRunAge, wholeOutputAge];
}

export function moveReview(change: Change, cursor: ReviewCursor | undefined): void {
  change.setField(change.keys.meta, CURSOR_FIELD, cursor && JSON.stringify(cursor));
}

/** Stamps the partition with this process's settings. Returns where the review stands, if one is under way. */
export function stampRetention(change: Change): ReviewCursor | undefined {
  const { meta } = change.keys;
  const [stamp, stored] = [stampOf(change), parseOptional<number[]>(change.field(meta, STAMP_FIELD))];
  if (String(stamp) !== String(stored)) change.setField(meta, STAMP_FIELD, JSON.stringify(stamp));
  if (stamp.some((value, index) => value < (stored?.[index] ?? Infinity)))
    moveReview(change, { fromExpiry: 0 });
  return parseOptional(change.field(meta, CURSOR_FIELD));
}

/** Brings forward a page of the times at which whole outputs and runs with no task expire. */
export function reviewRuns(change: Change, min: number): ReviewCursor {
  const { keys, settings } = change;
  const page = change.peek(() => change.scored(keys.runExpiries, { min, limit: RUNS_PER_PAGE }));
  let hasMoved = false;
  for (const [id, noted] of page) {
    const [row, outputBytes] = [peekRow(change, id), change.peek(() => change.size(keys.runOutputs, id))];
    if (row.completedAt === undefined) continue;
    const expiry = Math.min(
      row.taskId === ''
        ? expiryOf(
            change,
            row,
            change.peek(() => isIndexedAsUnknown(change, id)),
          )
        : Infinity,
      outputBytes > 0
        ? row.completedAt + Math.min(settings.wholeOutputAge, settings.succeededRunAge)
        : Infinity,
    );
    // With XX, a run that was resumed or deleted meanwhile gets no time.
    if (expiry < noted) change.send('ZADD', keys.runExpiries, 'XX', String(expiry), id);
    hasMoved ||= expiry < noted;
  }
  const [, last] = page[RUNS_PER_PAGE - 1] ?? [];
  return last === undefined ? { beforeTask: '~' } : { fromExpiry: hasMoved ? last : Math.max(last, min + 1) };
}

export function tasksToReview(reader: Reader, before: string): string[] {
  return reader.indexed(reader.keys.tasks, '', before, TASKS_PER_PAGE);
}
