import type { Activity, RewakeInput, Step, TaskInput } from '@tickwright/core';
import type { Clients } from './callers.ts';
import type { Dice } from './dice.ts';
import type { SentEvent } from './evidence.ts';
import { agent, anyRoutine, around, call } from './routines.ts';
import { HOOKS_RUNTIME, TOOLS_RUNTIME } from './runtimes.js';

export const OWNERS = Array.from({ length: 20 }, (_, index) => `user:${index}`);
export const WAIT_TIMEOUT = 4000;
export const YEARS_AWAY = { cron: '0 0 29 2 *', startAt: '2100-01-01T00:00:00Z' };

type Verb = 'approve' | 'deny';

/** One caller's dealings with Tickwright, written into the ledger. `name` is unique. */
export type Story = (clients: Clients, dice: Dice, name: string) => Promise<unknown>;

/** `ticksOf` gives the ticks that a task is owed, from its reply. */
export async function registerTasks(
  { client, acknowledged, ledger }: Clients,
  tasks: Omit<TaskInput, 'runtime'>[],
  ticksOf: (task) => number[],
) {
  const inputs = tasks.map((task) => ({ ...task, runtime: TOOLS_RUNTIME }));
  const reply = await acknowledged(client.tasks.registerBatch({ tasks: inputs }));
  const stored = [];
  for (const item of reply?.items ?? []) {
    const task = await acknowledged('id' in item ? Promise.resolve(item) : Promise.reject(item));
    if (task)
      stored.push({
        id: task.id,
        name: task.name,
        ticks: ticksOf(task),
        mayOverlap: task.overlap === 'allow',
      });
  }
  ledger.tasks.push(...stored);
  return stored;
}

export const ticksOfOneOff = ({ schedule }) => [Date.parse(schedule.at)];

export const oneOffs =
  (count: number): Story =>
  (clients, dice, name) =>
    registerTasks(
      clients,
      Array.from({ length: count }, (_, index) => ({
        name: `${name}.${index}`,
        owner: dice.pick(OWNERS),
        schedule: { at: `${dice.between(500, 3000)}ms` },
        routine: anyRoutine(dice),
      })),
      ticksOfOneOff,
    );

/** Runs a new task now, and resolves with the run's first activity of the type `until`. */
export async function runNow(clients: Clients, name: string, owner: string, routine: Step[], until: string) {
  const { client, acknowledged, ledger, next } = clients;
  const [task] = await registerTasks(clients, [{ name, owner, schedule: YEARS_AWAY, routine }], () => []);
  if (!task) return undefined;
  const reached = next(until, task.id);
  const run = await acknowledged(client.tasks.run(task.id));
  if (!run) return undefined;
  ledger.manualRuns.push({ id: run.id, taskId: task.id });
  return reached;
}

/** At some time around the wait's timeout, or long before. */
const dawdle = ({ sleep }: Clients, dice: Dice) =>
  sleep(dice.pick([0, dice.between(0, 1.25 * WAIT_TIMEOUT)]));

/** Up to three rivals for one wait, by webhook or by API, some of them for the wrong owner. */
function sendEvents(clients: Clients, dice: Dice, key: string, owner: string) {
  const { client, acknowledged, postWebhook, now } = clients;
  const send = async (index: number): Promise<SentEvent> => {
    const [id, isForeign, isWebhook] = [`${key}#${index}`, dice.oneIn(4), dice.oneIn(2)];
    const event = { eventType: 'approval', eventKey: key, payload: { event: id } };
    const sender = isForeign ? 'user:stranger' : owner;
    await dawdle(clients, dice);
    const reply = await acknowledged(
      isWebhook ? postWebhook({ ...event, owner: sender }, id) : client.as(sender).events.send(event),
    );
    return { id, isForeign, ack: reply && { matched: reply.matched, at: now() } };
  };
  return Promise.all(Array.from({ length: dice.between(0, 3) }, (_, index) => send(index)));
}

const eventWait = (eventKey: string) =>
  ({ eventType: 'approval', eventKey, timeout: `${WAIT_TIMEOUT}ms`, onTimeout: 'continue' }) as const;

const approvalWait = (prompt: string) => ({ prompt, timeout: `${WAIT_TIMEOUT}ms` });

async function raceEvents(clients: Clients, dice: Dice, name: string, owner: string, { runId }: Activity) {
  const events = await sendEvents(clients, dice, name, owner);
  clients.ledger.waits.push({ runId: runId!, events });
}

async function raceAnswers(clients: Clients, dice: Dice, owner: string, asked: Activity, verbs: Verb[]) {
  const answer = async (verb: Verb) => {
    await dawdle(clients, dice);
    const reply = await clients.acknowledged(clients.client.as(owner).approvals[verb](asked.approvalId), 409);
    return reply ? [reply.status] : [];
  };
  const acks = (await Promise.all(verbs.map(answer))).flat();
  clients.ledger.approvals.push({ runId: asked.runId!, acks });
}

const waitForEvent: Story = async (clients, dice, name) => {
  const owner = dice.pick(OWNERS);
  const started = await runNow(clients, name, owner, around({ waitFor: eventWait(name) }), 'task.started');
  if (started) await raceEvents(clients, dice, name, owner, started);
};

const approveOrDeny: Story = async (clients, dice, name) => {
  const owner = dice.pick(OWNERS);
  const routine = around({ approval: approvalWait(name) });
  const asked = await runNow(clients, name, owner, routine, 'approval.requested');
  if (asked) await raceAnswers(clients, dice, owner, asked, ['approve', 'deny']);
};

/** A durable tool waits for an event, an answer and a child at once, while it makes other calls. */
const waitSideBySide: Story = async (clients, dice, name) => {
  const owner = dice.pick(OWNERS);
  const step = agent(dice, 1, { waitFor: eventWait(name), approval: approvalWait(name), hasChild: true });
  const asked = await runNow(clients, name, owner, around(step), 'approval.requested');
  if (!asked) return;
  await Promise.all([
    raceEvents(clients, dice, name, owner, asked),
    raceAnswers(clients, dice, owner, asked, ['approve', dice.pick(['approve', 'deny'] as const)]),
  ]);
};

/** The reply to a durable tool's call is lost, and two callers race to settle it. */
const settleCall: Story = async (clients, dice, name) => {
  const { client, acknowledged, ledger, excuse } = clients;
  const step = agent(dice, 1, { losesReply: true, hasChild: dice.oneIn(2) });
  const failure = await runNow(clients, name, dice.pick(OWNERS), around(step), 'task.failed');
  const { id: taskId } = ledger.tasks.findLast((task) => task.name === name) ?? {};
  if (taskId) excuse(taskId, 'outcome_unknown');
  if (!failure) return;
  const settle = (outcome: 'retry' | 'skip') => {
    ledger.resumes.push({ runId: failure.runId!, unknownOutcome: outcome });
    return acknowledged(client.runs.settle(failure.runId!, { step: 1, part: 'act', outcome }), 409);
  };
  await Promise.all([1, 2].map(() => settle(dice.pick(['retry', 'skip'] as const))));
};

const durableTool: Story = (clients, dice, name) =>
  dice.pick([waitSideBySide, settleCall])(clients, dice, name);

const cancelRun: Story = async (clients, dice, name) => {
  const started = await runNow(clients, name, dice.pick(OWNERS), anyRoutine(dice), 'task.started');
  if (!started) return;
  clients.excuse(started.runId!, 'cancelled');
  await clients.acknowledged(clients.client.runs.cancel(started.runId!), 409);
};

/** Schedules a rewake, races events against it if it waits for one, and sometimes a cancel. */
export const rewakeOn =
  (specOf: (dice: Dice, name: string) => Pick<RewakeInput, 'trigger'> & Partial<RewakeInput>): Story =>
  async (clients, dice, name) => {
    const { acknowledged, ledger } = clients;
    const owner = dice.pick(OWNERS);
    const { rewakes } = clients.client.as(owner);
    const spec = specOf(dice, name);
    const { trigger } = spec;
    const input: RewakeInput = {
      runtime: HOOKS_RUNTIME,
      hookEvent: 'preTool',
      toolName: 'deploy',
      reason: 'a story',
      hookId: dice.pick(['once', 'repeatable']),
      correlation: name,
      payload: { takes: dice.between(0, 500), chains: !('cron' in trigger) && dice.oneIn(4) },
      ...spec,
    };
    const triedCancel = dice.oneIn(5);
    const envelope = await acknowledged(rewakes.schedule(input));
    if (!envelope) return;
    const [events, cancelled] = await Promise.all([
      'event' in trigger ? sendEvents(clients, dice, name, owner) : [],
      triedCancel ? dawdle(clients, dice).then(() => acknowledged(rewakes.cancel(envelope.id))) : undefined,
    ]);
    ledger.rewakes.push({ name, events, triedCancel, wasCancelled: cancelled?.status === 'cancelled' });
  };

/** Several tasks name one event, which comes a few times, by webhook or by API, while one of them may be paused. */
const startByEvents: Story = async (clients, dice, name) => {
  const { client, acknowledged, postWebhook, ledger, excuse, now, sleep } = clients;
  const owner = dice.pick(OWNERS);
  const inputs = [{}, { concurrencyKey: 'event.type' }, { debounce: '300ms', eventKey: 'k' }].map(
    (more, index) => ({
      name: `${name}.${index}`,
      owner,
      on: { eventType: name, if: 'input.event != "noise"', ...more },
      routine: dice.oneIn(2) ? 'shared' : anyRoutine(dice),
    }),
  );
  const tasks = await registerTasks(clients, inputs, () => []);
  const ids = Array.from({ length: dice.between(1, 4) }, (_, index) => `${name}#${index}`);
  const paused = dice.oneIn(3) ? tasks[0] : undefined;
  if (paused) excuse(paused.id, 'paused', 'no_worker', 'queue_paused', 'workers_busy');
  const send = async (id: string) => {
    const [event, isWebhook] = [{ eventType: name, eventKey: 'k', payload: { event: id } }, dice.oneIn(2)];
    await sleep(dice.between(0, 1000));
    const sentAt = now();
    const reply = await acknowledged(
      isWebhook ? postWebhook({ ...event, owner }, `${name} ${id}`) : client.as(owner).events.send(event),
    );
    return { id, sentAt, acknowledgedAt: reply && now() };
  };
  const [events] = await Promise.all([
    Promise.all(ids.map(send)),
    send('noise'),
    paused && sleep(dice.between(0, 1000)).then(() => acknowledged(client.tasks.pause(paused.id))),
  ]);
  for (const task of tasks) {
    task.mayOverlap = true;
    ledger.triggers.push({ taskId: task.id, mayJoin: task === paused || task.name.endsWith('.2'), events });
  }
};

/** A step fails for good or the run's time is up, and `onFailure` follows. */
const failAndTell: Story = async (clients, dice, name) => {
  const { client, acknowledged, ledger, excuse } = clients;
  const refused = { ...call('sync', 1, { refusals: 100 }), maxRetries: 1, retryDelay: '100ms' };
  const routine = [
    { ...refused, params: { ...refused.params, step: '0' }, onError: 'continue' as const },
    dice.pick([refused, { sleep: '1h' }]),
  ];
  const input = { name, owner: dice.pick(OWNERS), routine, runTimeout: '2s', onFailure: [call('charge', 2)] };
  const [task] = await registerTasks(clients, [input], () => []);
  if (!task) return;
  excuse(task.id, 'step_failed', 'run_timeout', 'worker_lost');
  ledger.failures.push({ taskId: task.id, index: 2 });
  await acknowledged(client.tasks.run(task.id));
};

export const stories = [
  startByEvents,
  failAndTell,
  waitForEvent,
  approveOrDeny,
  durableTool,
  cancelRun,
  rewakeOn((dice) => ({ trigger: { delay: `${dice.between(100, 3000)}ms` } })),
  rewakeOn((_, name) => ({
    trigger: { event: { type: 'approval', key: name } },
    timeout: `${WAIT_TIMEOUT}ms`,
  })),
];
