import { MINUTE, type Overlap, type Step, type TaskInput, toInstant } from '@tickwright/core';
import type { Clients } from '../chaos/callers.ts';
import type { Dice } from '../chaos/dice.ts';
import type { Ledger } from '../chaos/evidence.ts';
import { anyRoutine, around, call } from '../chaos/routines.ts';
import { OWNERS, type Story, YEARS_AWAY, registerTasks, runNow } from '../chaos/stories.ts';

// What the simulation adds to the chaos run's stories: the lives of tasks, which take minutes.

const OVERLAPS: Overlap[] = ['skip', 'queue', 'queue-all', 'replace', 'allow'];
const upTo = (length: number) => Array.from({ length }, (_, index) => index).join();
/** Each kind of schedule, with the same ticks. */
const EVERY_MINUTE: TaskInput['schedule'][] = [
  { cron: '* * * * *' },
  { cron: '0-59 * * * *' },
  { cron: ['*/2 * * * *', '1-59/2 * * * *', '*/3 * * * *'] },
  { cron: '* * * * *', except: ['2029-12-31', '2030-01-02'] },
  { every: '1m', startAt: '2029-06-01T00:00:00Z' },
  { rrule: `FREQ=DAILY;BYHOUR=${upTo(24)};BYMINUTE=${upTo(60)};BYSECOND=0` },
];
const MOST_TICKS = 3;
/** How far an API's idea of the store's clock may be off. */
const SKEW = 2000;

/** A registered task, and what a story has at hand to deal with it. */
interface Life extends Clients {
  dice: Dice;
  /** Its entry in the ledger. */
  task: Ledger['tasks'][number];
  owner: string;
  /** Asks for a run beside the schedule. */
  run(): Promise<unknown>;
  /** Does this a few times, side by side, each at a moment of its own: mostly within a blink of a tick. */
  atTimes(most: number, act: () => Promise<unknown>): Promise<unknown>;
}

/** Long enough for the next run to find it open. */
const lasting = (dice: Dice): Step[] =>
  dice.oneIn(2) ? anyRoutine(dice) : around({ sleep: `${dice.between(500, 6000)}ms` });

/** Registers a task that is due at each of the next few minutes before `end`, and lets `live` deal with it. */
const lifeOf =
  (live: (life: Life) => Promise<unknown>, fieldsOf?: (dice: Dice, name: string) => Partial<TaskInput>) =>
  (end: number): Story =>
  async (clients, dice, name) => {
    const { client, acknowledged, ledger, excuse, now, sleep } = clients;
    const first = Math.ceil(now() / MINUTE) * MINUTE;
    const ticks = Array.from({ length: MOST_TICKS }, (_, index) => first + index * MINUTE).filter(
      (tick) => tick < end,
    );
    // A registration that is held up past its last tick would be refused.
    const hasTicks = now() + MINUTE < (ticks.at(-1) ?? 0);
    const input = {
      name,
      owner: dice.pick(OWNERS),
      schedule: hasTicks
        ? {
            ...dice.pick(EVERY_MINUTE),
            jitter: dice.pick([undefined, undefined, '2s']),
            endAt: toInstant(ticks.at(-1)!),
          }
        : YEARS_AWAY,
      routine: lasting(dice),
      overlap: dice.pick(OVERLAPS),
      catchUp: dice.pick(['latest', 'all'] as const),
      ...fieldsOf?.(dice, name),
    };
    const [task] = await registerTasks(clients, [input], ({ createdAt }) =>
      ticks.filter((tick) => hasTicks && tick > Date.parse(createdAt)),
    );
    if (!task) return;
    if (input.overlap === 'replace') excuse(task.id, 'replaced');
    ledger.runsAsked[task.id] = 0;

    async function run() {
      ledger.runsAsked[task.id] += 1;
      const reply = await acknowledged(client.tasks.run(task.id), 409, ...(input.retention ? [404] : []));
      if (reply && !input.retention) ledger.manualRuns.push({ id: reply.id, taskId: task.id });
    }
    const moment = () =>
      dice.pick([now() + 3000, ...task.ticks]) +
      dice.pick([dice.between(-10, 30), dice.between(-3000, 3000)]);
    const atTimes = (most: number, act: () => Promise<unknown>) =>
      Promise.all(Array.from({ length: dice.between(1, most) }, () => sleep(moment() - now()).then(act)));
    await live({ ...clients, dice, task, owner: input.owner, run, atTimes });
  };

const overlap = lifeOf(({ atTimes, run }) => atTimes(8, run));

const backfill = lifeOf(
  ({ client, acknowledged, ledger, task, atTimes, run, now }) =>
    Promise.all([
      atTimes(2, run),
      atTimes(1, () => {
        ledger.runsAsked[task.id] += 2;
        const range = { from: toInstant(now() - 3 * MINUTE + 1), to: toInstant(now() - MINUTE) };
        return acknowledged(client.tasks.backfill(task.id, range));
      }),
    ]),
  () => ({ routine: [call('paced', 0), call('charge', 1)] }),
);

/** No new schedule moves a tick, so the task is owed the same ones throughout. */
const update = lifeOf(({ client, acknowledged, excuse, dice, task, atTimes, run }) => {
  const patches = [
    () => ({ routine: lasting(dice) }),
    () => {
      const policy = dice.pick(OVERLAPS);
      task.mayOverlap ||= policy === 'allow';
      if (policy === 'replace') excuse(task.id, 'replaced');
      return { overlap: policy };
    },
    () => {
      excuse(task.id, 'schedule_changed');
      return {
        schedule: task.ticks.length > 0 ? dice.pick(EVERY_MINUTE) : { timezone: 'Asia/Seoul' },
      };
    },
  ];
  // After the last tick, a new schedule is refused.
  const patch = () => acknowledged(client.tasks.update(task.id, dice.pick(patches)()), 409, 422);
  return Promise.all([atTimes(4, run), atTimes(5, patch)]);
});

const pause = lifeOf(({ client, acknowledged, excuse, task, atTimes, run }) => {
  excuse(task.id, 'paused', 'no_worker', 'queue_paused', 'workers_busy');
  return Promise.all([
    atTimes(2, run),
    atTimes(3, () => acknowledged(client.tasks.pause(task.id), 409)),
    atTimes(3, () => acknowledged(client.tasks.resume(task.id), 409)),
  ]);
});

/** Nobody resumes it, so only the end of its pause can answer its later ticks. */
const pauseUntil = lifeOf(async ({ client, acknowledged, excuse, ledger, dice, task, atTimes, sleep }) => {
  excuse(task.id, 'paused', 'no_worker', 'queue_paused', 'workers_busy');
  await atTimes(3, () =>
    acknowledged(client.tasks.pause(task.id, { until: `${dice.between(1, 70)}s` }), 409),
  );
  const isPausedAfter = async (time) => {
    await sleep(time);
    return (await acknowledged(client.tasks.get(task.id)))?.status === 'paused';
  };
  // Every worker may be down for two minutes of the first look.
  if ((await isPausedAfter(2 * MINUTE)) && (await isPausedAfter(2 * MINUTE)))
    ledger.surprises.push(`${task.id} is still paused`);
});

const why = lifeOf(({ client, acknowledged, ledger, task, atTimes, now }) =>
  atTimes(4, async () => {
    const asked = now();
    const reply = await acknowledged(client.tasks.why(task.id));
    const tick = Date.parse(reply?.tick ?? '') || 0;
    const isStale = task.ticks.some((each) => each > tick && each < asked - SKEW);
    const isMadeUp = tick % MINUTE !== 0 || tick > now() + SKEW;
    if (reply && (isStale || isMadeUp || (task.ticks.includes(tick) && reply.cause === 'not_due')))
      ledger.surprises.push(`why said ${JSON.stringify(reply)} at ${toInstant(asked)}`);
  }),
);

const pauseOwner = lifeOf(
  ({ client, acknowledged, excuse, task, owner, atTimes, run }) => {
    excuse(task.id, 'owner_paused', 'no_worker', 'queue_paused', 'workers_busy');
    return Promise.all([
      atTimes(3, run),
      atTimes(2, () => acknowledged(client.owners.pause(owner))),
      atTimes(2, () => acknowledged(client.owners.resume(owner))),
    ]);
  },
  (_, name) => ({ owner: `user:${name}` }),
);

const cancelTask = lifeOf(({ client, acknowledged, excuse, task, atTimes, run, now }) =>
  Promise.all([
    atTimes(6, run),
    atTimes(2, () => {
      excuse(task.id, 'task_cancelled');
      task.ticks = task.ticks.filter((tick) => tick <= now());
      return acknowledged(client.tasks.cancel(task.id));
    }),
  ]),
);

const shortRetention = lifeOf(
  ({ task, atTimes, run }) => {
    // The answers to its ticks are dropped like any other row.
    return atTimes(8, run).then(() => (task.ticks = []));
  },
  () => ({ retention: { runs: 2 } }),
);

/** A step fails or times out, and two callers race to resume its run. */
const resume = (): Story => async (clients, dice, name) => {
  const { client, acknowledged, ledger, excuse } = clients;
  const failing = dice.pick([
    { ...call('charge', 1, { refusals: 1 }), maxRetries: 0 },
    { ...call('charge', 1, { takes: 2000 }), timeout: '1s' },
  ]);
  const failure = await runNow(clients, name, dice.pick(OWNERS), around(failing), 'task.failed');
  const { id: taskId } = ledger.tasks.findLast((task) => task.name === name) ?? {};
  if (taskId) excuse(taskId, 'step_failed', 'timeout');
  if (!failure) return;
  const ask = (unknownOutcome: 'retry' | 'skip') => {
    ledger.resumes.push({ runId: failure.runId!, unknownOutcome });
    return acknowledged(client.runs.resume(failure.runId!, { unknownOutcome }), 409);
  };
  await Promise.all([1, 2].map(() => ask(dice.pick(['retry', 'skip'] as const))));
};

/** `end` is when the faults stop. */
export const storiesUntil = (end: number) =>
  [overlap, backfill, update, pause, pauseUntil, why, pauseOwner, cancelTask, shortRetention, resume].map(
    (story) => story(end),
  );
