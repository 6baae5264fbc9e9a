import { type Task, type TaskStatus, TickwrightError, actorOf, readAt } from '@tickwright/core';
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
import { whatHoldsUp } from './why.ts';

interface Move<Extra> {
  from: readonly TaskStatus[];
  to: TaskStatus;
  transition: Transition<Seen & Extra, 'changed' | TaskRefusal>;
  extra: Extra;
  dryRun: boolean | undefined;
  /** The end of a pause, which can be changed while it lasts. */
  until?: number;
}

/** Asking for the status that a task already has changes nothing. */
function move<Extra>(
  { store, caller, once }: Request,
  id: string,
  { from, to, transition, extra, dryRun, until }: Move<Extra>,
): Promise<Task> {
  return untilSettled('task', async () => {
    const task = await requireTask(store, caller, id);
    const { status, revision } = task.record;
    if (status !== to && !from.includes(status))
      throw new TickwrightError('conflict', `the task is ${status}, so it cannot become ${to}`);
    const isSame = status === to && task.record.paused?.until === until;
    if (isSame && once && !dryRun) await store.commitTo(id, changeNothing, undefined, { once });
    if (isSame || dryRun) return showTask(task);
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
  pause: async (request, id, { reason, until: end, dryRun }) => {
    const until = end === undefined ? undefined : readAt(end, request.store.now(), ['until']);
    const heldUpBy = await whatHoldsUp(request.store, await requireTask(request.store, request.caller, id));
    return move(request, id, {
      from: ['active'],
      to: 'paused',
      transition: pauseTask,
      extra: { by: actorOf(request.caller), reason, until, heldUpBy },
      dryRun,
      until,
    });
  },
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
