import { type Task, type TaskStatus, TickwrightError, actorOf, nextTick } from '@tickwright/core';
import type { InputOf, Request } from '../handler.ts';
import { type Script, defineScript } from '../store/script.ts';
import { untilSettled } from '../store/until-settled.ts';
import { type Change, type Refusal, changeTo, rememberScript } from './change-task.ts';
import { type StoredTask, readTask, requireTask, showTask } from './task-record.ts';

type StatusScript<Extra> = Script<Change & Extra, 'changed' | Refusal>;

const pauseScript: StatusScript<{ by: string; reason?: string }> = defineScript('pause-task');
const resumeScript: StatusScript<{ nextTick?: number }> = defineScript('resume-task');
const cancelScript: StatusScript<object> = defineScript('cancel-task');

interface Transition<Extra> {
  from: readonly TaskStatus[];
  to: TaskStatus;
  script: StatusScript<Extra>;
  extra: (task: StoredTask, now: number) => Extra;
}

/** Asking for the status that a task already has changes nothing. */
function move<Extra>(
  { store, caller, once }: Request,
  id: string,
  dryRun: boolean | undefined,
  { from, to, script, extra }: Transition<Extra>,
): Promise<Task> {
  return untilSettled('task', async () => {
    const task = await requireTask(store, caller, id);
    const { status } = task.record;
    if (status !== to && !from.includes(status))
      throw new TickwrightError('conflict', `the task is ${status}, so it cannot become ${to}`);
    if (status === to && once && !dryRun) await store.run(rememberScript, task.partition, { once });
    if (status === to || dryRun) return showTask(task);
    const now = store.now();
    const result = await store.run(script, task.partition, {
      ...changeTo(task, now, once),
      ...extra(task, now),
    });
    return result === 'changed' ? showTask((await readTask(store, id)) ?? task) : undefined;
  });
}

export function pauseTask(
  request: Request,
  id: string,
  { reason, dryRun }: InputOf<'tasks', 'pause'>,
): Promise<Task> {
  const by = actorOf(request.caller);
  return move(request, id, dryRun, {
    from: ['active'],
    to: 'paused',
    script: pauseScript,
    extra: () => ({ by, reason }),
  });
}

export function resumeTask(
  request: Request,
  id: string,
  { dryRun }: InputOf<'tasks', 'resume'>,
): Promise<Task> {
  const extra = ({ definition }: StoredTask, now: number): { nextTick?: number } => ({
    nextTick: nextTick(definition.schedule, now),
  });
  return move(request, id, dryRun, { from: ['paused'], to: 'active', script: resumeScript, extra });
}

export function cancelTask(
  request: Request,
  id: string,
  { dryRun }: InputOf<'tasks', 'cancel'>,
): Promise<Task> {
  return move(request, id, dryRun, {
    from: ['active', 'paused', 'finished'],
    to: 'cancelled',
    script: cancelScript,
    extra: () => ({}),
  });
}
