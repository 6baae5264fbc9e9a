import { splitRuntimeId } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { parseOptional } from '../columns.ts';
import { loadEventWait, waiterOfStep } from '../events/event-waits.ts';
import { loadEnvelope, saveEnvelope } from '../rewakes/envelope-record.ts';
import { deferRun, endDeferral } from '../runs/deferred-runs.ts';
import { openRunIndexOf } from '../runs/history.ts';
import { loadRun, saveRun } from '../runs/open-run.ts';
import { moveTask } from '../tasks/change-task.ts';
import { loadTask } from '../tasks/task-record.ts';
import { type Work, loadWork, saveWork } from '../work/leases.ts';
import { clearTimer, deliverAt, moveJobs } from '../work/outbox.ts';

// Tasks, open runs and pending rewakes each name their pool. When a runtime gets another, a scan moves them, a page at
// a time. Its place is stored, so any worker can go on with it.

const FIELD = 'pools';
const PAGE_SIZE = 100;

/** The pool of each runtime. */
export type Pools = Record<string, string>;

interface Scan {
  stage: number;
  after?: string;
  notBefore?: number;
  /** A request that read the old pool may land behind the scan, so a second one follows. */
  isFirstOfTwo?: boolean;
}

interface Following {
  pools: Pools;
  /** For each pool that a runtime has left, where that went. */
  left: [from: string, to: string][];
  scan?: Scan;
}

/** Moves the page that follows an id. Returns the last id of that page, or undefined if there was none. */
type Stage = (change: Change, following: Following, after?: string) => string | undefined;

function moving(
  idsAfter: (reader: Reader, after?: string) => string[],
  placeOf: (reader: Reader, id: string) => { runtime: string; pool: string } | undefined,
  move: (change: Change, id: string, pool: string) => void,
): Stage {
  return (change, { pools }, after) => {
    const ids = change.peek(() => idsAfter(change, after));
    for (const id of ids) {
      const place = change.peek(() => placeOf(change, id));
      const pool = place && pools[splitRuntimeId(place.runtime).base];
      if (pool !== undefined && pool !== place?.pool) move(change, id, pool);
    }
    return ids.at(-1);
  };
}

function membersAfter(reader: Reader, key: string, after?: string): string[] {
  return reader.members(key, { min: after === undefined ? '-' : `(${after}`, limit: PAGE_SIZE });
}

const STAGES: Stage[] = [
  moving(
    (reader, after = '~') => reader.indexed(reader.keys.tasks, '', after, PAGE_SIZE),
    loadTask,
    moveTask,
  ),
  moving(
    (reader, after) => membersAfter(reader, openRunIndexOf(reader), after),
    (reader, id) => {
      const run = loadRun(reader, id);
      return run && { runtime: run.runtime, pool: run.work.pool };
    },
    moveRun,
  ),
  moving((reader, after) => membersAfter(reader, reader.keys.pending, after), loadEnvelope, moveRewake),
  emptyUnusedPools,
];

/** Moves the timer and the waits for events of a run or a rewake that no worker holds. */
function moveWait(
  change: Change,
  id: string,
  from: string,
  to: string,
  due: number | undefined,
  waiters = [id],
): void {
  let hasEvent = false;
  for (const waiter of waiters) {
    const wait = loadEventWait(change, waiter);
    if (wait && 'event' in wait) hasEvent = true;
    else if (wait) change.setField(change.keys.waits, waiter, JSON.stringify({ ...wait, pool: to }));
  }
  clearTimer(change, from, id, due);
  const next = hasEvent ? change.now : due;
  if (next !== undefined) deliverAt(change, to, id, next);
}

function moveWork(change: Change, work: Work, pool: string): void {
  if (work.takeoverAt !== undefined) {
    clearTimer(change, work.pool, work.id, work.takeoverAt);
    deliverAt(change, pool, work.id, work.takeoverAt);
  }
  work.pool = pool;
}

function moveRun(change: Change, id: string, pool: string): void {
  const run = loadRun(change, id);
  if (!run) return;
  const waiters = (run.rare.waits ?? []).map(({ path }) => waiterOfStep(id, path));
  moveWait(change, id, run.work.pool, pool, run.work.due, waiters);
  const { neededBytes } = run.rare;
  endDeferral(change, run);
  moveWork(change, run.work, pool);
  if (neededBytes !== undefined) deferRun(change, run, neededBytes);
  saveRun(change, run);
}

function moveRewake(change: Change, id: string, pool: string): void {
  const [envelope, work] = [loadEnvelope(change, id), loadWork(change, id)];
  if (!envelope || envelope.endedAt !== undefined) return;
  if (work) {
    clearTimer(change, envelope.pool, id, envelope.due);
    moveWork(change, work, pool);
    saveWork(change, work);
  } else moveWait(change, id, envelope.pool, pool, envelope.due);
  envelope.pool = pool;
  saveEnvelope(change, envelope);
}

/** No worker would ever take the jobs of a pool that has no runtime left. */
function emptyUnusedPools(change: Change, { pools, left }: Following): string | undefined {
  const used = Object.values(pools);
  return left.find(([from, to]) => !used.includes(from) && moveJobs(change, from, to) > 0)?.[0];
}

function withPools(stored: Following | undefined, pools: Pools): Following {
  // An earlier release left its tasks behind when their runtime moved.
  if (!stored) return { pools, left: [], scan: { stage: 0 } };
  const moves = Object.entries(pools).flatMap(([runtime, to]): Following['left'] => {
    const from = stored.pools[runtime] ?? to;
    return from === to ? [] : [[from, to]];
  });
  if (moves.length === 0) return { ...stored, pools };
  const left = [...new Map([...stored.left, ...moves])].filter(
    ([from]) => !moves.some(([, to]) => to === from),
  );
  return { pools, left, scan: { stage: 0, isFirstOfTwo: true } };
}

function advance(
  change: Change,
  following: Following,
  { stage, after, isFirstOfTwo }: Scan,
): Scan | undefined {
  const last = STAGES[stage]?.(change, following, after);
  if (last !== undefined) return { stage, after: last, isFirstOfTwo };
  if (stage + 1 < STAGES.length) return { stage: stage + 1, isFirstOfTwo };
  return isFirstOfTwo ? { stage: 0, notBefore: change.now + change.settings.lease } : undefined;
}

/** Takes one step towards having all work in its runtime's pool. Returns whether there may be more to do now. */
export function followPools(change: Change, pools: Pools): boolean {
  const stored = change.field(change.keys.meta, FIELD);
  const following = withPools(parseOptional(stored), pools);
  const { scan } = following;
  const isDue = scan !== undefined && (scan.notBefore ?? 0) <= change.now;
  if (isDue) following.scan = advance(change, following, scan);
  const json = JSON.stringify(following.scan ? following : { pools, left: [] });
  if (json !== stored) change.setField(change.keys.meta, FIELD, json);
  return isDue;
}
