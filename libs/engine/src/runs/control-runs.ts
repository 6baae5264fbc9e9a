import { type Run, TickwrightError, type Trigger, fieldError, isOpen, ticksBetween } from '@tickwright/core';
import { changesToResume } from '@tickwright/runtime';
import type { InputOf, Request } from '../handler.ts';
import { partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import { untilSettled } from '../store/until-settled.ts';
import { type StoredTask, requireTask } from '../tasks/task-record.ts';
import { getRun, requireRun } from './read-runs.ts';
import { readFailedSteps } from './run-record.ts';
import { encodeChanges } from './step-codec.ts';

interface Refusal {
  refused: 'gone' | 'owner_paused' | 'overlap' | 'queue_full' | 'not_newest';
  blockedBy?: string;
}

const startScript = defineScript<
  { task: string; revision: number; trigger: Trigger; steps: number; ticks?: number[] },
  { runs: string[] } | Refusal | { refused: 'stale' }
>('start-runs', { admitsWork: true });
const resumeScript = defineScript<
  { id: string; task: string; completedAt?: number; changes: string[] },
  'resumed' | Refusal
>('resume-run', { admitsWork: true });
const cancelScript = defineScript<{ id: string; task: string }, 'cancelled'>('cancel-run');

function conflict({ store }: Request, { refused, blockedBy = '' }: Refusal): TickwrightError {
  const messages: Record<Refusal['refused'], string> = {
    gone: 'the task is cancelled',
    owner_paused: "the task's owner is paused; an admin can resume it",
    overlap: `run ${blockedBy} is still open and the task's overlap is "skip"; wait for it, or cancel it`,
    queue_full: `the task would have more than the limit of ${store.settings.maxQueuedRuns} runs waiting`,
    not_newest: "only a task's newest failed run can be resumed",
  };
  return new TickwrightError('conflict', messages[refused]);
}

/** `ticksOf` is asked again if the task changes meanwhile, so that a run's ticks and steps are of one definition. */
function startRuns(
  request: Request,
  id: string,
  trigger: Trigger,
  ticksOf?: (task: StoredTask) => number[],
): Promise<string[]> {
  const { store, caller, once } = request;
  return untilSettled('task', async () => {
    const task = await requireTask(store, caller, id);
    const ticks = ticksOf?.(task);
    if (ticks?.length === 0) return [];
    const { revision } = task.record;
    const item = { task: id, revision, trigger, steps: task.definition.routine.length, ticks, once };
    const result = await store.run(startScript, task.partition, item);
    if (!('refused' in result)) return result.runs;
    if (result.refused !== 'stale') throw conflict(request, result);
    return undefined;
  });
}

export async function runNow(request: Request, id: string): Promise<Run> {
  const [runId = ''] = await startRuns(request, id, 'manual');
  return getRun(request, runId);
}

export async function backfill(
  request: Request,
  id: string,
  range: InputOf<'tasks', 'backfill'>,
): Promise<{ items: Run[] }> {
  const { store } = request;
  const ids = await startRuns(request, id, 'backfill', (task) => {
    const [from, to] = [Date.parse(range.from), Date.parse(range.to)];
    if (to < from) throw fieldError('invalid_request', 'to', 'is before from');
    if (to > store.now())
      throw fieldError('invalid_request', 'to', 'is in the future; a backfill runs only past ticks');
    const most = store.settings.maxQueuedRuns;
    const ticks = ticksBetween(task.definition.schedule, from, to, most + 1);
    if (ticks.length > most)
      throw fieldError('too_large', 'to', `the range has more than the limit of ${most} ticks; split it`);
    return ticks;
  });
  return { items: await Promise.all(ids.map((runId) => getRun(request, runId))) };
}

export async function cancelRun(request: Request, id: string): Promise<Run> {
  const { run } = await requireRun(request.store, request.caller, id);
  if (isOpen(run.status))
    await request.store.run(cancelScript, partitionOfId(id), { id, task: run.taskId, once: request.once });
  return getRun(request, id);
}

export async function resumeRun(
  request: Request,
  id: string,
  { unknownOutcome }: InputOf<'runs', 'resume'>,
): Promise<Run> {
  const { store, once } = request;
  const { run } = await requireRun(store, request.caller, id);
  const changes = encodeChanges(
    changesToResume(await readFailedSteps(store, id), unknownOutcome, store.now()),
  );
  const result = await store.run(resumeScript, partitionOfId(id), {
    id,
    task: run.taskId,
    completedAt: run.completedAt,
    changes,
    once,
  });
  if (result !== 'resumed') throw conflict(request, result);
  return getRun(request, id);
}
