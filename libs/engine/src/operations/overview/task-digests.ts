import { type TaskDigest, maySee, nextTick, ticksOf, toInstant } from '@tickwright/core';
import { showProgress } from '@tickwright/runtime';
import { type StoredTask, loadOverrides, partitionOfId } from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import type { Request } from '../request.ts';
import { readRun } from '../runs/show-run.ts';
import { readTask } from '../tasks/read-tasks.ts';
import { explainLastTick } from '../tasks/why.ts';
import { outlookOf } from './outlook.ts';

const RECENT_RUNS = 12;
const NEXT_FIRES = 3;

/** What a page of tasks shows, in one request and without routines or outputs. */
export async function digestTasks(request: Request, ids: string[]): Promise<TaskDigest[]> {
  const { store, caller } = request;
  const held = [...new Set(ids)].filter((id) => store.holds('task', id));
  const tasks = await Promise.all(held.map((id) => readTask(store, id)));
  return Promise.all(
    tasks.flatMap((task) => (task && maySee(caller, task.record) ? digest(request, task) : [])),
  );
}

async function digest(request: Request, task: StoredTask): Promise<TaskDigest> {
  const { id, record, definition } = task;
  const { name, schedule, on } = definition;
  const [why, recent, nextFires] = await Promise.all([
    explainLastTick(request, id),
    readRecent(request.store, task),
    nextFiresOf(request.store, task),
  ]);
  return {
    task: { id, name, owner: record.owner, runtime: record.runtime, status: record.status, schedule, on },
    description: ticksOf(schedule).repeats ? ticksOf(schedule).describe() : undefined,
    nextFires,
    why,
    recent,
  };
}

/** Unlike `nextRunAt`, it leaves out ticks that are overdue, and looks past the end of a timed pause. */
async function nextFiresOf(store: Store, task: StoredTask): Promise<string[]> {
  const overrides = await store.view(partitionOfId(task.id), (reader) =>
    loadOverrides(reader, task.record.owner),
  );
  const { after, most } = outlookOf(store, task, overrides);
  const fires: number[] = [];
  while (fires.length < Math.min(NEXT_FIRES, most)) {
    const tick = nextTick(task.definition.schedule, fires.at(-1) ?? after);
    if (tick === undefined) break;
    fires.push(tick);
  }
  return fires.map(toInstant);
}

async function readRecent(store: Store, task: StoredTask): Promise<TaskDigest['recent']> {
  const ids = await store.view(partitionOfId(task.id), (reader) =>
    reader.members(reader.keys.history + task.id, { limit: RECENT_RUNS, isReversed: true }),
  );
  const runs = await Promise.all(ids.map((id) => readRun(store, id)));
  return runs.flatMap((run) =>
    run
      ? {
          id: run.id,
          status: run.status,
          scheduledFor: toInstant(run.tick),
          count: run.extra.count,
          outcomeUnknown: showProgress(run.steps, run.status).outcomeUnknown,
        }
      : [],
  );
}
