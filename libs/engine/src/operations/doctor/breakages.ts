import {
  type Breakage,
  type Budget,
  type DoctorFinding,
  type Page,
  type RuntimeInfo,
  TickwrightError,
  checkCalls,
  checkRoutineInput,
  checkToolCall,
  fieldError,
  requireRoutine,
  splitRuntimeId,
} from '@tickwright/core';
import { isFinished, stepOf } from '@tickwright/runtime';
import {
  type Reader,
  findDefinition,
  isLive,
  loadBody,
  loadOwnDefinition,
  loadRoutineBody,
  loadRun,
  loadSteps,
  loadWholeTask,
  openRunIndexOf,
  partitionOfId,
} from '@tickwright/state';
import { listWorkers } from '../catalogue.ts';
import { readPage } from '../paging.ts';
import { type InputOf, type Request, checkInTurn } from '../request.ts';
import { type Trouble, findingsOf } from './finding.ts';

// Holds stored tasks and open runs against the tools and routines that a deploy brings, or has brought.

interface Subject {
  owner: string;
  runtime: string;
  /** Throws the problem that the runtime would have with it. */
  check(runtime: RuntimeInfo, budget: Budget): void;
}

function taskToCheck(reader: Reader, id: string): Subject | undefined {
  const stored = loadWholeTask(reader, id);
  if (!stored || !isLive(stored.record)) return undefined;
  const { owner, runtime } = stored.record;
  const { routine, input, onFailure } = stored.definition;
  const check: Subject['check'] = (info, budget) => {
    if (typeof routine === 'string') checkRoutineInput(requireRoutine(info, routine), input);
    checkCalls({ steps: typeof routine === 'string' ? [] : routine, onFailure }, info, budget);
  };
  return { owner, runtime, check };
}

/** Only the steps that are still ahead of it count. */
function runToCheck(reader: Reader, id: string): Subject | undefined {
  const [run, body, own] = [loadRun(reader, id), loadBody(reader, id), loadOwnDefinition(reader, id)];
  const task = run?.taskId === undefined ? undefined : loadWholeTask(reader, run.taskId);
  if (!run || (run.taskId !== undefined && !task)) return undefined;
  const { owner, runtime, rare } = run;
  const definition = task ? findDefinition(reader, task, run) : own;
  const named = rare.routine && loadRoutineBody(reader, rare.routine);
  const steps = named?.steps ?? (Array.isArray(definition?.routine) ? definition.routine : []);
  const onFailure = [named, definition].flatMap((each) => each?.onFailure ?? []);
  const records = loadSteps(reader, run);
  const isAhead = (path: string): boolean => ![path, stepOf(path)].some((at) => isFinished(records.get(at)));
  const check: Subject['check'] = (info, budget) => {
    if (rare.routine && !named) requireRoutine(info, rare.routine.name);
    if (body?.tool === undefined) checkCalls({ steps, onFailure }, info, budget, isAhead);
    else checkToolCall(body.tool, body.input ?? {}, info);
  };
  return { owner, runtime, check };
}

/** A deploy replaces the workers that have one of its runtimes, and so removes any other that only they have. */
async function droppedBy({ store }: Request, next: Map<string, RuntimeInfo>): Promise<Set<string>> {
  const workers = (await listWorkers(store)).map(({ runtimes }) => runtimes.map(({ id }) => id));
  const staying = new Set(workers.filter((ids) => !ids.some((id) => next.has(id))).flat());
  return new Set(workers.flat().filter((id) => !next.has(id) && !staying.has(id)));
}

export async function listBreakages(
  request: Request,
  { of, runtimes, ...page }: InputOf<'doctor', 'breakages'>,
): Promise<Page<Breakage>> {
  const { store, catalogue, caller } = request;
  // Their schemas are compiled and run here.
  if (runtimes && caller.role !== 'admin') throw fieldError('forbidden', 'runtimes', 'takes an admin key');
  const known = new Map((runtimes ?? (await catalogue.list())).map((info) => [info.id, info]));
  const dropped = runtimes && (await droppedBy(request, known));
  const load = async (id: string): Promise<Breakage | undefined> => {
    const subject = await store.view(partitionOfId(id), (reader) =>
      (of === 'tasks' ? taskToCheck : runToCheck)(reader, id),
    );
    if (!subject) return undefined;
    const { owner, runtime } = subject;
    const { base } = splitRuntimeId(runtime);
    const info = known.get(base);
    if (dropped?.has(base))
      return { id, owner, runtime, code: 'unknown_runtime', problem: `the config has no runtime ${base}` };
    try {
      if (info)
        await checkInTurn({ ...request, checking: undefined }, (budget) => subject.check(info, budget));
      return undefined;
    } catch (error) {
      if (!(error instanceof TickwrightError)) throw error;
      return { id, owner, runtime, code: error.code, problem: error.message };
    }
  };
  const indexes = store.allPartitions().map((partition) => {
    const keys = store.keys(partition);
    return of === 'tasks'
      ? { partition, key: keys.tasks, isChunked: true as const }
      : { partition, key: openRunIndexOf({ keys }) };
  });
  return readPage(store, { kind: of === 'tasks' ? 'task' : 'run', indexes, load }, page);
}

const BREAKAGES_SHOWN = 3;

/** One page of each, so that it costs the same in a store of any size. */
export async function checkRoutines(request: Request): Promise<DoctorFinding[]> {
  const pages = await Promise.all(
    (['tasks', 'runs'] as const).map((of) => listBreakages(request, { of, limit: BREAKAGES_SHOWN })),
  );
  const fixes = { task: 'Update the task', run: 'Once it has failed, resume it with --routine current' };
  const troubles = pages
    .flatMap(({ items }) => items)
    .map(({ id, problem }): Trouble => [
      'warn',
      `${id} will fail: ${problem}.`,
      `${id.startsWith('task') ? fixes.task : fixes.run}, or deploy what it calls. "tickwright check" lists them all.`,
    ]);
  const allWell = pages.every(({ nextCursor }) => nextCursor === null)
    ? 'Every task and open run fits its runtime.'
    : 'The newest tasks and open runs fit their runtimes; "tickwright check" reads them all.';
  return findingsOf('routines', allWell, troubles);
}
