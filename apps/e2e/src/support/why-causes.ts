import type { Why } from '@tickwright/core';
import { RetryAfterError } from '@tickwright/runtime';
import { eventually } from './eventually.ts';
import { NOOP, createIdleWorld, gate, noop, recentDaily } from './world.ts';

type Stage = Awaited<ReturnType<typeof createStage>>;

const HOLD = [{ tool: 'hold' }];
const LATER = [{ tool: 'later' }];

async function createStage() {
  const hold = gate();
  const later = { run: () => Promise.reject(new RetryAfterError('429', '1h')) };
  const world = await createIdleWorld(
    { noop, later, hold: hold.tool },
    { shutdownGrace: '1ms', partitions: 1 },
  );
  /** A task of user:alice whose last tick is due. */
  async function addDue(routine = NOOP, more = {}) {
    const task = await world.register(routine, { owner: 'user:alice', ...more });
    await world.makeDue(task);
    return task;
  }
  async function runDue(routine = NOOP, more = {}) {
    const task = await addDue(routine, more);
    await world.start();
    return task;
  }
  return { ...world, hold, addDue, runDue };
}

const reaches = ({ tasks }: Stage, { id }: { id: string }, cause: Why['cause']) =>
  eventually(async () => {
    const why = await tasks.why(id);
    return why.cause === cause && why;
  });

const setUps: Record<Why['cause'], (stage: Stage) => Promise<{ id: string }>> = {
  not_due: (stage) => stage.register(NOOP, { owner: 'user:alice' }),
  no_worker: (stage) => stage.addDue(),
  ran: (stage) => stage.runDue(),
  running: (stage) => stage.runDue(HOLD),
  waiting: (stage) => stage.runDue(LATER),
  missed: (stage) => stage.runDue(NOOP, { schedule: { cron: recentDaily(5).cron }, catchUp: 'none' }),
  async task_paused(stage) {
    const task = await stage.tasks.pause((await setUps.not_due(stage)).id, { reason: 'holiday' });
    await stage.makeDue(task);
    return task;
  },
  task_cancelled: async (stage) => stage.tasks.cancel((await stage.addDue()).id),
  skipped: async (stage) => stage.tasks.resume((await setUps.task_paused(stage)).id),
  async owner_paused(stage) {
    // The tick is dated before the pause, so with no worker then, that would be its cause.
    await stage.start();
    await stage.engine.owners.pause('user:alice');
    return stage.addDue();
  },
  async queue_paused(stage) {
    await (await stage.queue('runs')).pause();
    return stage.runDue();
  },
  async queued(stage) {
    await stage.tasks.run((await stage.register(HOLD)).id);
    await stage.start({ concurrency: 1 });
    await stage.hold.entered();
    return stage.addDue();
  },
  async blocked(stage) {
    const task = await setUps.waiting(stage);
    await reaches(stage, task, 'waiting');
    await stage.fire(task);
    return task;
  },
  async task_finished(stage) {
    const task = await stage.runDue(NOOP, { schedule: { cron: stage.cron, maxRuns: 1 } });
    await stage.settled(task);
    await stage.editTask(task.id, (_record, definition) => (definition.schedule.cron = '* * * * *'));
    return task;
  },
};

/** A store of its own in which `why` gives this cause for one task of user:alice, and goes on giving it. */
export async function stageCause(cause: Why['cause']) {
  const world = await createStage();
  const task = await setUps[cause](world);
  return { world, task, why: await reaches(world, task, cause) };
}
