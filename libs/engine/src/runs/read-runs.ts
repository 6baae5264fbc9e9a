import { type Caller, type Page, type Run, maySee, notFound } from '@tickwright/core';
import { Scope } from '../access/scope.ts';
import type { InputOf, Request } from '../handler.ts';
import { readPage } from '../store/paging.ts';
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
  const isCut = task.failed === run.id && [...run.steps.values()].some((step) => step.isCut);
  const steps = isCut ? await readFailedSteps(store, run.id) : undefined;
  return showRun(steps?.size ? { ...run, steps } : run, task);
}

export async function getRun({ store, caller }: Request, id: string): Promise<Run> {
  const { run, task } = await requireRun(store, caller, id);
  return showWhole(store, run, task);
}

export function readHistory(
  store: Store,
  task: StoredTask,
  input: InputOf<'tasks', 'history'>,
): Promise<Page<Run>> {
  const load = async (id: string): Promise<Run | undefined> => {
    const run = await readRun(store, id);
    return run && (input.status ?? run.status) === run.status
      ? showWhole(store, run, task.record)
      : undefined;
  };
  return readPage(
    store,
    { kind: 'run', indexes: [store.keys(task.partition).history + task.id], load },
    input,
  );
}

export function listRuns({ store, caller }: Request, input: InputOf<'runs', 'list'>): Promise<Page<Run>> {
  const scope = new Scope(caller, input);
  const load = async (id: string): Promise<Run | undefined> => {
    const run = await readRun(store, id);
    if (!run || (input.status ?? run.status) !== run.status) return undefined;
    const task = await readRecord(store, run.taskId);
    const shown = task && scope.includes(task) ? await showWhole(store, run, task) : undefined;
    const isUnknown = shown?.outcomeUnknown ?? false;
    return (input.outcomeUnknown ?? isUnknown) === isUnknown ? shown : undefined;
  };
  return readPage(store, { kind: 'run', indexes: scope.indexes(store, 'runs', 'ownerRuns'), load }, input);
}
