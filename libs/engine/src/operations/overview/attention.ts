import {
  type Attention,
  type FailingTask,
  type Page,
  type RuntimeInfo,
  type WorkerInfo,
  maySee,
} from '@tickwright/core';
import {
  type Reader,
  failuresOf,
  hasFailedStatus,
  loadRow,
  loadWork,
  membersOf,
  partitionOfId,
  peekRow,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { listWorkers } from '../catalogue.ts';
import { indexesOf, readPage } from '../paging.ts';
import type { InputOf, Request } from '../request.ts';
import { instantOrNull, readTask } from '../tasks/read-tasks.ts';
import { roomIn } from '../tasks/why.ts';

/** How many leases and rows are looked at, which bounds the cost of a request. */
const LEASES_READ = 200;
const ROWS_READ = 12;

/** What waits for a person, over all owners. */
export async function readAttention({ store, catalogue }: Request): Promise<Attention> {
  const total = async (index: 'unknownRuns' | 'failingTasks'): Promise<number> =>
    (await store.viewAll((reader) => reader.count(membersOf(reader.keys[index])))).reduce((a, b) => a + b);
  const [unknownRuns, failingTasks, workers, runtimes] = await Promise.all([
    total('unknownRuns'),
    total('failingTasks'),
    listWorkers(store),
    catalogue.list(),
  ]);
  const names = [...new Set(runtimes.map(({ pool }) => pool))].sort();
  const pools = await Promise.all(names.map((pool) => checkPool(store, pool, workers, runtimes)));
  return { unknownRuns, failingTasks, pools: pools.flat() };
}

async function checkPool(
  store: Store,
  pool: string,
  workers: WorkerInfo[],
  runtimes: RuntimeInfo[],
): Promise<Attention['pools']> {
  const rooms = await Promise.all(store.lanesOf([pool]).map((lane) => roomIn(store, lane, workers)));
  const cause = rooms.find((room) => typeof room === 'string');
  if (!cause) return [];
  return [
    {
      pool,
      cause,
      runtimes: runtimes.filter((runtime) => runtime.pool === pool).map(({ id }) => id),
      hasWork: (await store.viewAll((reader) => hasWork(reader, pool))).includes(true),
    },
  ];
}

function hasWork(reader: Reader, pool: string): boolean {
  const { timetables, timers, outbox, deadlines } = reader.keys;
  return (
    [timetables, timers, outbox].some((key) => reader.count(membersOf(key + pool)) > 0) ||
    reader.scored(deadlines, { limit: LEASES_READ }).some(([id]) => loadWork(reader, id)?.pool === pool)
  );
}

export function listFailingTasks(
  { store, caller }: Request,
  input: InputOf<'overview', 'failing'>,
): Promise<Page<FailingTask>> {
  const load = async (id: string): Promise<FailingTask | undefined> => {
    const task = await readTask(store, id);
    if (!task || !maySee(caller, task.record)) return undefined;
    const { owner, status } = task.record;
    const { failures, lastFailure } = await store.view(partitionOfId(id), (reader) => ({
      failures: failuresOf(reader, task.record),
      lastFailure: lastFailureOf(reader, id),
    }));
    return failures > 0
      ? { id, name: task.definition.name, owner, status, failures, lastFailure }
      : undefined;
  };
  return readPage(
    store,
    { kind: 'task', indexes: indexesOf(store, (keys) => keys.failingTasks), load },
    input,
  );
}

function lastFailureOf(reader: Reader, taskId: string): FailingTask['lastFailure'] {
  for (const id of reader.members(reader.keys.history + taskId, { limit: ROWS_READ, isReversed: true })) {
    const row = hasFailedStatus(peekRow(reader, id).status ?? '') && loadRow(reader, id);
    if (row) return { id, completedAt: instantOrNull(row.completedAt), error: row.extra.error };
  }
  return undefined;
}
