import { type EventTrigger, QUICK_GENERATION, judgeEvent, toMillis } from '@tickwright/core';
import type { Change } from '../change/change.ts';
import { admit } from '../runs/admit.ts';
import { type OpenRun, loadRun, saveRun } from '../runs/open-run.ts';
import { leaveKeyQueue, makeReady } from '../runs/readiness.ts';
import { type RunBody, attachBody, deleteBody } from '../runs/run-body.ts';
import { recordUnrun } from '../runs/unrun.ts';
import { hasFilledQuota } from '../storage/budget.ts';
import { loadOverrides } from '../tasks/owners.ts';
import { type StoredTask, saveTask } from '../tasks/task-record.ts';
import { release } from '../work/leases.ts';
import { namesOf } from './event-waits.ts';
import type { EventHeader } from './stored-events.ts';
import { triggerChannelOf } from './trigger-index.ts';

// A task's one answer to an event: a new run, a place in a run that is being debounced, or a row that says why not.

/** How many times its duration a debounce may hold a run back. */
const LONGEST_DEBOUNCE = 10;

export interface Arrived {
  event: EventHeader;
  input: unknown;
  /** The owner whose history has given way as far as it can. */
  outOfRoom?: string;
}

/** With `needs room` nothing has changed, and the caller is to let the owner's history give way first. */
export function answerEvent(
  change: Change,
  stored: StoredTask,
  { event, input, outOfRoom }: Arrived,
): 'run' | 'no run' | 'needs room' {
  const { record: task, definition } = stored;
  const { on } = definition;
  const { type, key, runtimes } = event;
  const overrides = loadOverrides(change, task.owner);
  if (!on || runtimes?.some((listed) => namesOf(task.runtime).includes(listed)) === false) return 'no run';
  const verdict = judgeEvent(on, { type, key }, input);
  if (verdict.kind === 'ignored') return 'no run';

  let skip: { reason: string; error?: string; blockedBy?: string } | undefined;
  if (task.paused) skip = { reason: 'paused' };
  else if (overrides.paused) skip = { reason: 'owner_paused' };
  else if (verdict.kind === 'failed') skip = { reason: 'invalid_expression', error: verdict.error };
  else if (hasFilledQuota(change, task.owner, overrides)) {
    if (outOfRoom !== task.owner) return 'needs room';
    skip = { reason: 'quota_exceeded' };
  } else {
    const lineage = toMillis(on.debounce ?? '0s') > QUICK_GENERATION ? undefined : event.lineage;
    const body = { input, lineage, concurrencyKey: verdict.concurrencyKey, event: { type, key, count: 1 } };
    if (!startOrJoin(change, stored, on, body)) skip = { reason: 'queue_full' };
  }
  if (skip)
    recordUnrun(change, task, 'SKIPPED', { ...skip, first: change.now, last: change.now, count: 1 }, 'event');
  saveTask(change, task);
  return skip ? 'no run' : 'run';
}

type EventBody = RunBody & Required<Pick<RunBody, 'event'>>;

/** Returns false if the task has too many open runs. */
function startOrJoin(
  change: Change,
  { record: task, definition }: StoredTask,
  { debounce }: EventTrigger,
  body: EventBody,
): boolean {
  const { keys, now } = change;
  const wanted = { trigger: 'event', tick: now, routine: definition.routine, body } as const;
  if (debounce === undefined) return !('refused' in admit(change, task, wanted));

  const quiet = toMillis(debounce);
  const name = `${task.id} ${triggerChannelOf(body.event.type, body.event.key)}`;
  const id = change.field(keys.debouncing, name);
  const pending = id === undefined ? undefined : loadRun(change, id);
  if (
    pending?.rare.debounce &&
    pending.startedAt === undefined &&
    !change.hasCome(pending.rare.notBefore ?? 0)
  ) {
    pending.rare.debounce.events += 1;
    join(change, pending, { ...body, event: { ...body.event, count: pending.rare.debounce.events } }, quiet);
    return true;
  }
  const run = admit(change, task, { ...wanted, notBefore: now + quiet });
  if ('refused' in run) return false;
  run.rare.debounce = { name, events: 1 };
  saveRun(change, run);
  change.setField(keys.debouncing, name, run.id);
  return true;
}

/** Gives a run that has not begun the latest event's payload and concurrency key, and puts it off. */
function join(change: Change, run: OpenRun, body: EventBody, quiet: number): void {
  release(change, run.work);
  if (run.rare.concurrencyKey !== body.concurrencyKey) leaveKeyQueue(change, run);
  deleteBody(change, run.id);
  attachBody(change, run, body);
  run.rare.notBefore = Math.min(change.now + quiet, run.tick + LONGEST_DEBOUNCE * quiet);
  makeReady(change, run);
  saveRun(change, run);
}
