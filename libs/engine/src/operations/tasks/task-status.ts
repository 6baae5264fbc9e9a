import { type Task, type TaskStatus, TickwrightError, actorOf } from '@tickwright/core';
import {
  type Seen,
  type TaskRefusal,
  type Transition,
  cancelTask,
  changeNothing,
  continueCancel,
  mayOverlap,
  pauseTask,
  resumeTask,
} from '@tickwright/state';
import { inPages } from '../../store/store.ts';
import type { Handlers, Request } from '../request.ts';
import { untilSettled } from '../until-settled.ts';
import { readTask, requireTask, showTask } from './read-tasks.ts';

interface Move<Extra> {
  from: readonly TaskStatus[];
  to: TaskStatus;
  transition: Transition<Seen & Extra, 'changed' | TaskRefusal>;
  extra: Extra;
  dryRun: boolean | undefined;
}

/** Asking for the status that a task already has changes nothing. */
function move<Extra>(
  { store, caller, once }: Request,
  id: string,
  { from, to, transition, extra, dryRun }: Move<Extra>,
): Promise<Task> {
  return untilSettled('task', async () => {
    const task = await requireTask(store, caller, id);
    const { status, revision } = task.record;
    if (status !== to && !from.includes(status))
      throw new TickwrightError('conflict', `the task is ${status}, so it cannot become ${to}`);
    if (status === to && once && !dryRun) await store.commitTo(id, changeNothing, undefined, { once });
    if (status === to || dryRun) return showTask(task);
    if ((await store.commitTo(id, transition, { id, revision, ...extra }, { once })) !== 'changed')
      return undefined;
    const changed = (await readTask(store, id)) ?? task;
    const { queued, exclusive } = changed.record;
    if (to === 'cancelled' && (queued ?? exclusive ?? mayOverlap(changed.record)))
      await inPages(() => store.commitTo(id, continueCancel, id));
    return showTask(changed);
  });
}

export const taskStatusHandlers: Pick<Handlers<'tasks'>, 'pause' | 'resume' | 'cancel'> = {
  pause: (request, id, { reason, dryRun }) =>
    move(request, id, {
      from: ['active'],
      to: 'paused',
      transition: pauseTask,
      extra: { by: actorOf(request.caller), reason },
      dryRun,
    }),
  resume: (request, id, { dryRun }) =>
    move(request, id, { from: ['paused'], to: 'active', transition: resumeTask, extra: {}, dryRun }),
  cancel: (request, id, { dryRun }) =>
    move(request, id, {
      from: ['active', 'paused', 'finished'],
      to: 'cancelled',
      transition: cancelTask,
      extra: {},
      dryRun,
    }),
};
