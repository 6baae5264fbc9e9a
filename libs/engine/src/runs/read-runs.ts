import { type Caller, type Page, type Run, type RunStatus, isOpen, maySee, notFound } from '@tickwright/core';
import { Scope } from '../access/scope.ts';
import type { InputOf, Request } from '../handler.ts';
import type { PartitionKeys } from '../store/keys.ts';
import { type Index, type Listing, readPage } from '../store/paging.ts';
import type { Store } from '../store/store.ts';
import { type StoredTask, type TaskRecord, readRecord } from '../tasks/task-record.ts';
import { type StoredRun, readFailedSteps, readRun } from './run-record.ts';
import { showRun } from './show-run.ts';

export async function requireRun(
  store: Store,
  caller: Caller,
  id: string,
): Promise<{ run: StoredRun; task: TaskRecord }> {
  const run = store.holds('run', id) ? await readRun(store, id) : undefined;
  const task = run && (await readRecord(store, run.taskId));
  if (!run || !task || !maySee(caller, task)) throw notFound('run', id);
  return { run, task };
}

async function showWhole(store: Store, run: StoredRun, task: TaskRecord): Promise<Run> {
  // A row marks the outputs that it cuts, but not the errors of a loop's items.
  const mayBeCut =
    task.failed === run.id &&
    [...run.steps.values()].some((step) => step.isCut === true || step.details?.parts === 'items');
  const steps = mayBeCut ? await readFailedSteps(store, run.id) : undefined;
  return showRun(steps?.size ? { ...run, steps } : run, task);
}

export async function getRun({ store, caller }: Request, id: string): Promise<Run> {
  const { run, task } = await requireRun(store, caller, id);
  return showWhole(store, run, task);
}

interface RunFilters {
  status?: RunStatus;
  outcomeUnknown?: boolean;
}

/** `taskOf` gives a run's task, if the list may show it. */
function runLoader(
  store: Store,
  { status, outcomeUnknown }: RunFilters,
  taskOf: (run: StoredRun) => Promise<TaskRecord | undefined>,
): Listing<Run>['load'] {
  return async (id, waste) => {
    const run = await readRun(store, id);
    if (!run) return undefined;
    const task = (status ?? run.status) === run.status ? await taskOf(run) : undefined;
    const isUnknown = (record: TaskRecord): boolean => showRun(run, record).outcomeUnknown ?? false;
    if (task && (outcomeUnknown === undefined || outcomeUnknown === isUnknown(task)))
      return showWhole(store, run, task);
    for (const { output = '' } of run.steps.values()) waste(output.length);
    return undefined;
  };
}

export function readHistory(
  store: Store,
  task: StoredTask,
  input: InputOf<'tasks', 'history'>,
): Promise<Page<Run>> {
  const load = runLoader(store, input, () => Promise.resolve(task.record));
  return readPage(
    store,
    { kind: 'run', indexes: [store.keys(task.partition).history + task.id], load },
    input,
  );
}

/** See store/lua/status-index.lua. */
function indexOf(keys: PartitionKeys, status: RunStatus = 'SUCCESS'): Index {
  return status === 'SUCCESS'
    ? { chunked: keys.runs }
    : keys.runsByStatus + (isOpen(status) ? 'open' : status);
}

export function listRuns({ store, caller }: Request, input: InputOf<'runs', 'list'>): Promise<Page<Run>> {
  const scope = new Scope(caller, input);
  const load = runLoader(store, input, async ({ taskId }) => {
    const task = await readRecord(store, taskId);
    return task && scope.includes(task) ? task : undefined;
  });
  const indexes = scope.indexes(store, (keys) => indexOf(keys, input.status), 'ownerRuns');
  return readPage(store, { kind: 'run', indexes, load }, input);
}
