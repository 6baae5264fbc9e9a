import { type Run, type Why, type WorkerInfo, nextTick, ticksOf, toInstant } from '@tickwright/core';
import { type Pause, type StoredTask, loadOverrides, partitionOfId, scheduleOf } from '@tickwright/state';
import { type Lane, queueName } from '../../queues/queues.ts';
import type { Store } from '../../store/store.ts';
import { listWorkers } from '../catalogue.ts';
import type { Request } from '../request.ts';
import { readHistory, requireRun } from '../runs/read-runs.ts';
import { showRun } from '../runs/show-run.ts';
import { instantOrNull, nextRunOf, requireTask } from './read-tasks.ts';
import { type Finding, howItEnded, whyWaiting } from './why-run.ts';

/** A task, or a run in its place. */
interface Pooled {
  id: string;
  record: { pool: string };
}

/** By the reason in its row, what became of a tick that was still waiting when its task or its owner was paused. */
const HELD_UP: Partial<Record<string, Finding>> = {
  no_worker: { cause: 'no_worker', explanation: 'It did not run, because no live worker served its pool.' },
  queue_paused: {
    cause: 'queue_paused',
    explanation: "It did not run, because its pool's queue was paused.",
  },
  workers_busy: { cause: 'missed', explanation: 'It did not run, because no worker had a free slot.' },
};

export async function explainLastTick(request: Request, id: string): Promise<Why> {
  const { store, caller } = request;
  const task = await requireTask(store, caller, id);
  const { since } = task.definition;
  const latest = ticksOf(scheduleOf(task)).previous(store.now());
  const tick = latest !== undefined && latest >= since ? latest : undefined;
  return {
    taskId: id,
    owner: task.record.owner,
    tick: instantOrNull(tick),
    ...(await find(request, task, tick)),
    nextRunAt: nextRunOf(task),
  };
}

export async function explainRun(
  { store, caller }: Request,
  id: string,
): Promise<Finding & Pick<Why, 'owner'>> {
  const { run, task } = await requireRun(store, caller, id);
  const shown = showRun(run, task);
  const { owner, status, reason } = shown;
  const about = { owner, runId: id, reason };
  if (status === 'QUEUED' && reason === 'concurrency_key')
    return { ...about, cause: 'blocked', explanation: 'It waits for earlier runs with its concurrency key.' };
  return { ...about, ...(await fromRow(store, { id, record: { pool: run.open?.work.pool ?? '' } }, shown)) };
}

async function find(request: Request, task: StoredTask, tick: number | undefined): Promise<Finding> {
  const { store } = request;
  const { status, paused, owner } = task.record;
  if (status === 'cancelled') return { cause: 'task_cancelled', explanation: 'The task was cancelled.' };
  if (paused && (paused.until ?? Infinity) <= store.now()) return whyUnclaimed(store, task);
  if (paused) return underPause(request, task, tick, paused, pausedBy('task_paused', 'The task', paused));
  const ownerPause = (await store.view(partitionOfId(task.id), (reader) => loadOverrides(reader, owner)))
    .paused;
  if (!ownerPause) return fromTick(request, task, tick);
  return underPause(
    request,
    task,
    tick,
    ownerPause,
    pausedBy('owner_paused', `Its owner, ${owner},`, ownerPause),
  );
}

/** A pause does not explain a tick from before it, which keeps its own cause if it went unrun. */
async function underPause(
  request: Request,
  task: StoredTask,
  tick: number | undefined,
  { at }: Pause,
  pause: Finding,
): Promise<Finding> {
  if (tick === undefined || tick >= at) return pause;
  const own = await fromTick(request, task, tick);
  if (!['no_worker', 'queue_paused', 'missed', 'blocked'].includes(own.cause)) return pause;
  return { ...own, pausedBy: pause.pausedBy, explanation: `${own.explanation} ${pause.explanation}` };
}

async function fromTick(request: Request, task: StoredTask, tick: number | undefined): Promise<Finding> {
  const { store } = request;
  const { status, watermark } = task.record;
  if (!scheduleOf(task)) return fromLatestRow(request, task);
  if (tick === undefined)
    return { cause: 'not_due', explanation: 'No tick has come since the schedule was set.' };
  if (status === 'active' && tick > watermark) return whyUnclaimed(store, task);

  const row = await rowFor(request, task, tick);
  if (row) return { runId: row.id, reason: row.reason, ...(await fromRow(store, task, row)) };
  if (status === 'finished')
    return { cause: 'task_finished', explanation: 'The task had already finished its schedule.' };
  return {
    cause: 'not_due',
    explanation: 'The row of the last tick has left the history.',
  };
}

/** A task with no ticks is explained by whatever it last answered. */
async function fromLatestRow(request: Request, task: StoredTask): Promise<Finding> {
  const { on } = task.definition;
  const lead = on
    ? `It runs on the event ${on.eventType}.`
    : 'It has no schedule, and runs when it is asked to.';
  const [row] = (await readHistory(request, task, { limit: 1 })).items;
  if (!row) return { cause: 'not_due', explanation: `${lead} Its history is empty.` };
  const finding = await fromRow(request.store, task, row);
  return {
    ...finding,
    runId: row.id,
    reason: row.reason,
    explanation: `${lead} The last time: ${finding.explanation}`,
  };
}

function pausedBy(cause: Why['cause'], subject: string, { by, at, reason, until }: Pause): Finding {
  const end = until === undefined ? '' : ` until ${toInstant(until)}`;
  return {
    cause,
    pausedBy: by,
    explanation: `${subject} was paused by ${by} at ${toInstant(at)}${end}${reason ? `: ${reason}` : '.'}`,
  };
}

async function rowFor(request: Request, task: StoredTask, tick: number): Promise<Run | undefined> {
  let cursor: string | undefined;
  do {
    const page = await readHistory(request, task, { limit: 10, cursor });
    const scheduled = page.items.filter((run) => run.trigger === 'schedule');
    if (scheduled.length > 0) return scheduled.find((run) => run.scheduledFor === toInstant(tick));
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return undefined;
}

/** Why an active task's due ticks have not run, as the reason for a row. Undefined if they have only just come. */
export async function whatHoldsUp(store: Store, task: StoredTask): Promise<string | undefined> {
  const waited = store.now() - (nextTick(scheduleOf(task), task.record.watermark) ?? Infinity);
  if (task.record.status !== 'active' || waited < 0) return undefined;
  const { cause } = await whyUnclaimed(store, task);
  if (cause !== 'queued') return cause;
  return waited > store.settings.lateAfter ? 'workers_busy' : undefined;
}

/** The pools that can take no tick of this partition now, each with the reason for a row. */
export async function heldUpPools(
  { store, catalogue }: Request,
  partition: number,
): Promise<[string, string][]> {
  const [pools, workers] = await Promise.all([catalogue.pools(), listWorkers(store)]);
  const found: [string, string][] = [];
  for (const pool of pools) {
    const room = await roomIn(store, { partition, pool }, workers);
    if (typeof room === 'string') found.push([pool, room]);
    else if (room <= 0) found.push([pool, 'workers_busy']);
  }
  return found;
}

/** A pool's free slots, or why it takes nothing. */
export async function roomIn(
  store: Store,
  lane: Lane,
  fleet: WorkerInfo[],
): Promise<number | 'no_worker' | 'queue_paused'> {
  const workers = fleet.filter((worker) => worker.pools.includes(lane.pool));
  if (workers.length === 0) return 'no_worker';
  if (await store.queues.isPaused('runs', lane)) return 'queue_paused';
  return workers.reduce((total, { concurrency, running }) => total + concurrency - running, 0);
}

async function whyUnclaimed(
  store: Store,
  { id, record: { pool } }: Pooled,
  lead = 'It is due',
): Promise<Finding> {
  const lane = { partition: partitionOfId(id), pool };
  const room = await roomIn(store, lane, await listWorkers(store));
  if (room === 'no_worker')
    return { cause: room, explanation: `${lead}, but no live worker serves the pool "${pool}".` };
  if (room === 'queue_paused')
    return { cause: room, explanation: `${lead}, but the queue ${queueName('runs', lane)} is paused.` };
  return {
    cause: 'queued',
    explanation: `${lead} and waiting for a worker; the pool "${pool}" has ${room} free slots.`,
  };
}

async function fromRow(store: Store, task: Pooled, run: Run): Promise<Finding> {
  const { status, reason, blockedBy, waitingUntil } = run;
  if (blockedBy) {
    const fate = status === 'QUEUED' ? 'It waits its turn behind' : 'It was skipped because of';
    return { cause: 'blocked', blockedBy, explanation: `${fate} run ${blockedBy}, which was still open.` };
  }
  switch (status) {
    case 'QUEUED':
      return whyUnclaimed(store, task);
    case 'RUNNING':
      if (run.workerLost)
        return whyUnclaimed(store, task, 'Its worker was lost in mid-run. It is due to be taken over');
      return {
        cause: 'running',
        explanation: `It is running: ${run.completedSteps} of ${run.totalSteps} steps are done.`,
      };
    case 'WAITING':
      if (waitingUntil && Date.parse(waitingUntil) <= store.now()) return whyUnclaimed(store, task);
      return whyWaiting(run);
    case 'SKIPPED':
      return HELD_UP[reason ?? ''] ?? { cause: 'skipped', explanation: `It was skipped (${reason ?? ''}).` };
    case 'MISSED':
      return { cause: 'missed', explanation: `It was missed (${reason ?? ''}).` };
    default:
      return howItEnded(store, run);
  }
}
