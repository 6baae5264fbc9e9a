import {
  type Caller,
  type Page,
  type Run,
  type StepOutline,
  maySee,
  notFound,
  ownerOf,
} from '@tickwright/core';
import { hasUnknownCall } from '@tickwright/runtime';
import {
  type StoredTask,
  encodeStep,
  loadFailedRun,
  loadSteps,
  loadWholeTask,
  mayGoOn,
  outlineInTask,
  outlineOfOpen,
  partitionOfId,
  unpackOutline,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { Scope } from '../access/scope.ts';
import { type Listing, indexesOf, readPage } from '../paging.ts';
import type { InputOf, Request } from '../request.ts';
import { type RunFilters, indexesOfRuns } from './run-indexes.ts';
import { type StoredRun, type TaskOfRun, readRun, readTaskOf, showRun } from './show-run.ts';

export async function requireRun(
  store: Store,
  caller: Caller,
  id: string,
): Promise<{ run: StoredRun; task: TaskOfRun }> {
  const run = store.holds('run', id) ? await readRun(store, id) : undefined;
  const task = run && (await readTaskOf(store, run));
  if (!run || !task || !maySee(caller, task)) throw notFound('run', id);
  return { run, task };
}

async function showWhole({ store, caller }: Request, run: StoredRun, task: TaskOfRun): Promise<Run> {
  // A row marks the outputs that it cuts, but not the errors of a loop's items or a durable tool's calls.
  const mayBeCut =
    task.hasKeptRuns &&
    !run.open &&
    mayGoOn(run, hasUnknownCall(run.steps)) &&
    [...run.steps.values()].some(
      (step) => step.isCut === true || (step.details?.parts ?? 'branches') !== 'branches',
    );
  const steps = mayBeCut
    ? await store.view(partitionOfId(run.id), (reader) => {
        reader.fields(reader.keys.steps + run.id);
        const whole = loadFailedRun(reader, run.id);
        return whole && loadSteps(reader, whole);
      })
    : undefined;
  return store.timeShare.run(ownerOf(caller), () => showRun(steps?.size ? { ...run, steps } : run, task));
}

export async function getRun(request: Request, id: string): Promise<Run> {
  const { run, task } = await requireRun(request.store, request.caller, id);
  return showWhole(request, run, task);
}

export async function getOutline({ store, caller }: Request, id: string): Promise<{ steps: StepOutline[] }> {
  const { run } = await requireRun(store, caller, id);
  const { extra, open, taskId, totalSteps } = run;
  if (run.body?.tool !== undefined) return { steps: unpackOutline([run.body.tool]) };
  const outline = await store.view(partitionOfId(id), (reader) => {
    if (open) return outlineOfOpen(reader, open);
    const isInTask = !extra.outline && extra.routine === undefined && totalSteps > 0 && taskId !== undefined;
    const task = isInTask ? loadWholeTask(reader, taskId) : undefined;
    return task ? outlineInTask(reader, task, id) : extra.outline;
  });
  return { steps: unpackOutline(outline ?? []) };
}

/** `taskOf` gives a run's task, if the list may show it. */
function runLoader(
  request: Request,
  { status, outcomeUnknown }: RunFilters,
  taskOf: (run: StoredRun) => Promise<TaskOfRun | undefined>,
): Listing<Run>['load'] {
  return async (id, waste) => {
    const run = await readRun(request.store, id);
    if (!run) return undefined;
    const task = (status ?? run.status) === run.status ? await taskOf(run) : undefined;
    const isUnknown = (record: TaskOfRun): boolean => showRun(run, record).outcomeUnknown ?? false;
    if (task && (outcomeUnknown === undefined || outcomeUnknown === isUnknown(task)))
      return showWhole(request, run, task);
    for (const step of run.steps.values()) waste(encodeStep(step).length);
    return undefined;
  };
}

export function readHistory(
  request: Request,
  task: StoredTask,
  input: InputOf<'tasks', 'history'>,
): Promise<Page<Run>> {
  const { store } = request;
  const load = runLoader(request, input, async (run) =>
    run.status === 'QUEUED' ? readTaskOf(store, run) : task.record,
  );
  return readPage(
    store,
    {
      kind: 'run',
      indexes: (['history', 'unsettled'] as const).flatMap((name) =>
        indexesOf(store, (keys) => keys[name] + task.id, [partitionOfId(task.id)]),
      ),
      load,
    },
    input,
  );
}

export function listRuns(request: Request, input: InputOf<'runs', 'list'>): Promise<Page<Run>> {
  const { store, caller } = request;
  const scope = new Scope(caller, input);
  const endedSince = input.endedSince === undefined ? undefined : Date.parse(input.endedSince);
  const load = runLoader(request, input, async (run) => {
    if (endedSince !== undefined && (run.completedAt ?? -Infinity) < endedSince) return undefined;
    const task = await readTaskOf(store, run);
    return task && scope.includes(task) && scope.fitsMetadata(run.body?.metadata) ? task : undefined;
  });
  return readPage(store, { kind: 'run', load, ...indexesOfRuns(store, scope, input) }, input);
}
