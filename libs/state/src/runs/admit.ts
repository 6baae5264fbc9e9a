import type { Change } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { type TaskRecord, openRunsOf } from '../tasks/task-record.ts';
import { dropIfUnused } from './editions.ts';
import {
  cancelOpenRun,
  cancelThroughWorker,
  countThatEndTogether,
  endRun,
  hasLeftovers,
  leaveTask,
  makeExclusive,
  setQueue,
  startNextInQueue,
} from './end-run.ts';
import { addToHistory, moveInIndexes, removeFromHistory } from './history.ts';
import { type NewRun, type OpenRun, emitOfRun, loadRun, newRun, saveRun } from './open-run.ts';
import { makeReady } from './readiness.ts';
import { type RunBody, attachBody } from './run-body.ts';
import { recordUnrun } from './unrun.ts';

// The overlap policies: whether a new run opens, waits its turn, or is refused. The caller saves the task.

export interface Blocked {
  refused: 'overlap' | 'queue_full';
  blockedBy?: string;
}

type Place = 'exclusive' | 'overlapping' | 'eventRuns' | 'queue';

function placeFor(
  change: Change,
  task: TaskRecord,
  { trigger, keepsPlace }: NewRun,
): Place | Blocked['refused'] {
  const { maxQueuedRuns } = change.settings;
  // Runs from events are beside the policy: they neither wait for the task's other runs nor hold those up.
  if (trigger === 'event')
    return change.isBelow(membersOf(change.keys.eventRuns + task.id), change.settings.maxEventRuns)
      ? 'eventRuns'
      : 'queue_full';
  const overlap = keepsPlace ? 'queue-all' : (task.overlap ?? 'skip');
  if (overlap === 'allow') {
    const room = maxQueuedRuns - (task.exclusive ? 1 : 0);
    return change.isBelow(membersOf(change.keys.overlapping + task.id), room) ? 'overlapping' : 'queue_full';
  }
  if (!task.exclusive && !task.queued && !hasLeftovers(change, task)) return 'exclusive';
  if (overlap === 'skip') return 'overlap';
  if (overlap !== 'queue-all') supersedeQueued(change, task);
  return (task.queued?.length ?? 0) < maxQueuedRuns ? 'queue' : 'queue_full';
}

/** Ends the waiting runs that a newer one replaces. A tick that never began leaves a skipped row and no run. */
function supersedeQueued(change: Change, task: TaskRecord): void {
  for (const run of task.queued?.flatMap((id) => loadRun(change, id) ?? []) ?? []) {
    if (run.rare.keepsPlace) continue;
    if (run.trigger !== 'schedule') {
      endRun(change, task, run, { status: 'SKIPPED', extra: { reason: 'superseded' } });
      continue;
    }
    leaveTask(change, task, run);
    removeFromHistory(change, task, run.id);
    moveInIndexes(change, run.id, 'QUEUED', undefined);
    dropIfUnused(change, task, run.edition);
    if (task.scheduledRuns) task.scheduledRuns -= 1;
    recordUnrun(change, task, 'SKIPPED', { reason: 'superseded', first: run.tick, last: run.tick, count: 1 });
  }
}

export function enqueue(change: Change, task: TaskRecord, run: OpenRun): void {
  setQueue(task, [...(task.queued ?? []), run.id]);
  saveRun(change, run);
  const replaced = task.overlap === 'replace' && !run.rare.keepsPlace ? openRunsOf(change, task) : [];
  const runs = replaced
    .flatMap((id) => loadRun(change, id) ?? [])
    .filter(({ rare, trigger }) => !rare.keepsPlace && trigger !== 'event');
  const atOnce = countThatEndTogether(runs);
  for (const [index, open] of runs.entries()) {
    if (index < atOnce || open.spills === 0 || open.work.holder !== undefined)
      cancelOpenRun(change, task, open, 'replaced');
    else cancelThroughWorker(change, open, 'replaced');
  }
  startNextInQueue(change, task);
}

/** `startNow` is offered a run that can start at once, and says whether it took the run and saved it. */
export function admit(
  change: Change,
  task: TaskRecord,
  wanted: NewRun & { body?: RunBody },
  startNow?: (run: OpenRun) => boolean,
): OpenRun | Blocked {
  const place = placeFor(change, task, wanted);
  if (place === 'overlap' || place === 'queue_full')
    return { refused: place, blockedBy: openRunsOf(change, task)[0] };

  const run = newRun(change, task, wanted);
  const { id } = run;
  if (wanted.body && Object.values(wanted.body).some((value) => value !== undefined)) {
    attachBody(change, run, wanted.body);
    task.hasRunBodies = true;
  }
  addToHistory(change, task, id);
  moveInIndexes(change, id, undefined, 'QUEUED');
  if (place === 'queue') {
    emitOfRun(change, 'task.queued', run);
    enqueue(change, task, run);
    return run;
  }
  if (place === 'exclusive') makeExclusive(task, run);
  else change.addMember(change.keys[place] + task.id, id);
  if (place === 'eventRuns') task.hasEventRuns = true;
  if ((wanted.notBefore ?? 0) > change.now || !startNow?.(run)) {
    makeReady(change, run);
    saveRun(change, run);
  }
  return run;
}
