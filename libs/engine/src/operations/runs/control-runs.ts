import {
  type Run,
  TickwrightError,
  boundedJson,
  checkRoutineInput,
  checkedInput,
  descend,
  fieldError,
  requireRoutine,
  isOpen,
  refuseLongNumbers,
  splitRuntimeId,
  ticksBetween,
  toInstant,
} from '@tickwright/core';
import { findPart, isInDoubt, stepPath } from '@tickwright/runtime';
import {
  type Definition,
  type RunRefusal,
  cancelRun,
  resumeRun,
  settleCall,
  settleChild,
  startRuns,
} from '@tickwright/state';
import type { InputOf, Request } from '../request.ts';
import { requireTask } from '../tasks/read-tasks.ts';
import { getRun, requireRun } from './read-runs.ts';
import { readRun } from './show-run.ts';

function conflict({ store }: Request, { refused, blockedBy = '' }: RunRefusal): TickwrightError {
  const messages: Record<RunRefusal['refused'], string> = {
    gone: 'the task is cancelled',
    cancelled:
      'this run was cancelled, so its calls take only done or skip; if it is a child, resuming its parent lets it go on',
    owner_paused: 'the owner is paused; an admin can resume it',
    overlap: `run ${blockedBy} is still open and the task's overlap is "skip"; wait for it, or cancel it`,
    queue_full: `the task would have more than the limit of ${store.settings.maxQueuedRuns} runs waiting`,
    not_failed: 'only a run that has failed can be resumed',
    failed_again:
      'the run has gone on and failed again since you read it; look at it again before you answer',
    not_kept:
      'this run cannot go on: its steps gave way to the storage quota, or an earlier release did not keep them',
    open: 'the run is still open; settle its calls once it has ended',
  };
  return new TickwrightError('conflict', messages[refused]);
}

async function addRuns(
  request: Request,
  taskId: string,
  wanted: Omit<Parameters<typeof startRuns>[1], 'taskId'>,
): Promise<string[]> {
  const { store, caller, once } = request;
  await requireTask(store, caller, taskId);
  const lineage = descend(caller.cause, store.now(), store.settings);
  const body = lineage ? { ...wanted.body, lineage } : wanted.body;
  const result = await store.commitTo(
    taskId,
    startRuns,
    { taskId, ...wanted, body },
    { once, admitsWork: true },
  );
  if ('refused' in result) throw conflict(request, result);
  return result.runs;
}

export async function runNow(request: Request, id: string, { input }: InputOf<'tasks', 'run'>): Promise<Run> {
  const body = { input: checkedInput(input, request.store.settings) };
  if (input !== undefined) {
    const {
      record,
      definition: { routine },
    } = await requireTask(request.store, request.caller, id);
    if (typeof routine === 'string')
      checkRoutineInput(
        requireRoutine(await request.catalogue.require(record.runtime, request.caller), routine),
        body.input,
      );
  }
  const [runId = ''] = await addRuns(request, id, { trigger: 'manual', body });
  return getRun(request, runId);
}

export async function backfill(
  request: Request,
  id: string,
  range: InputOf<'tasks', 'backfill'>,
): Promise<{ items: Run[]; ticks?: string[] }> {
  const { store, caller } = request;
  const ticksOf = ({ schedule }: Definition): number[] => {
    if (!schedule)
      throw new TickwrightError('conflict', 'the task has no schedule, and so no ticks; run it instead');
    const [from, to] = [Date.parse(range.from), Date.parse(range.to)];
    if (to < from) throw fieldError('invalid_request', 'to', 'is before from');
    if (to > store.now())
      throw fieldError('invalid_request', 'to', 'is in the future; a backfill runs only past ticks');
    const most = store.settings.maxQueuedRuns;
    const ticks = ticksBetween(schedule, from, to, most + 1);
    if (ticks.length > most)
      throw fieldError('too_large', 'to', `the range has more than the limit of ${most} ticks; split it`);
    return ticks;
  };
  if (range.dryRun) {
    const { definition } = await requireTask(store, caller, id);
    return { items: [], ticks: ticksOf(definition).map(toInstant) };
  }
  const ids = await addRuns(request, id, { trigger: 'backfill', ticksOf });
  return { items: await Promise.all(ids.map((runId) => getRun(request, runId))) };
}

export async function stopRun(request: Request, id: string): Promise<Run> {
  const { run } = await requireRun(request.store, request.caller, id);
  if (isOpen(run.status)) await request.store.commitTo(id, cancelRun, id, { once: request.once });
  return getRun(request, id);
}

/** A run goes on in the pool that its runtime has now. */
async function poolsOf({ catalogue }: Request): Promise<(runtime: string) => string | undefined> {
  const pools = await catalogue.poolsByRuntime();
  return (runtime) => pools[splitRuntimeId(runtime).base];
}

/** A commit for each, since there may be many. One that a crash leaves out can still be settled by its own id. */
async function settleChildren({ store }: Request, ids: string[], outcome: 'done' | 'skip'): Promise<void> {
  for (let generation = ids; generation.length > 0;)
    generation = (
      await Promise.all(generation.map((id) => store.commitTo(id, settleChild, { id, outcome })))
    ).flat();
}

export async function reopenRun(
  request: Request,
  id: string,
  input: InputOf<'runs', 'resume'>,
): Promise<Run> {
  const { store, once } = request;
  const { run } = await requireRun(store, request.caller, id);
  const completedAt = input.completedAt === undefined ? run.completedAt : Date.parse(input.completedAt);
  const resumption = {
    ...input,
    id,
    completedAt,
    isGuarded: input.completedAt !== undefined,
    poolOf: await poolsOf(request),
  };
  const result = await store.commitTo(id, resumeRun, resumption, { once, admitsWork: true });
  if (result !== 'changed') throw conflict(request, result);
  if (input.unknownOutcome === 'skip') {
    // A child that failed goes on with the answer. The call of one that was cancelled is skipped as a whole.
    const steps = (await readRun(store, id))?.steps;
    const skipped = [...run.steps].filter(
      ([path, record]) => isInDoubt(record) && steps?.get(path)?.status === 'skipped',
    );
    await settleChildren(
      request,
      skipped.flatMap(([, { details }]) => details?.childId ?? []),
      'skip',
    );
  }
  return getRun(request, id);
}

export async function settleRun(
  request: Request,
  id: string,
  { step, part, outcome, attempts, output: given }: InputOf<'runs', 'settle'>,
): Promise<Run> {
  const { store, once } = request;
  if (given !== undefined && outcome !== 'done')
    throw fieldError('invalid_request', 'output', 'goes only with the outcome "done"');
  const limit = { bytes: store.settings.maxOutputBytes, depth: store.settings.maxDepth };
  const output = given === undefined || given === null ? undefined : boundedJson(given, ['output'], limit);
  if (output) refuseLongNumbers(output, ['output']);
  const { run } = await requireRun(store, request.caller, id);
  const path = findPart(run.steps, stepPath(step), [part ?? []].flat());
  const settlement = { id, path, outcome, output, attempts, poolOf: await poolsOf(request) };
  const result = await store.commitTo(id, settleCall, settlement, { once, admitsWork: true });
  if (typeof result === 'object') throw conflict(request, result);
  const record = run.steps.get(path);
  const childId = record && isInDoubt(record) ? record.details?.childId : undefined;
  if (childId !== undefined && result === 'changed' && outcome !== 'retry')
    await settleChildren(request, [childId], outcome);
  return getRun(request, id);
}
