import type { RewakeInput, Step, TaskInput } from '@tickwright/core';
import type { Clients } from './callers.ts';
import type { Dice } from './dice.ts';
import type { SentEvent } from './evidence.ts';
import { anyRoutine, around } from './routines.ts';
import { HOOKS_RUNTIME, TOOLS_RUNTIME } from './runtimes.js';

export const OWNERS = Array.from({ length: 20 }, (_, index) => `user:${index}`);
export const WAIT_TIMEOUT = 4000;
export const YEARS_AWAY = { cron: '0 0 29 2 *', startAt: '2100-01-01T00:00:00Z' };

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

const waitForEvent: Story = async (clients, dice, name) => {
  const owner = dice.pick(OWNERS);
  const timeout = `${WAIT_TIMEOUT}ms`;
  const waitFor = { eventType: 'approval', eventKey: name, timeout, onTimeout: 'continue' } as const;
  const started = await runNow(clients, name, owner, around({ waitFor }), 'task.started');
  if (!started) return;
  const events = await sendEvents(clients, dice, name, owner);
  clients.ledger.waits.push({ runId: started.runId!, events });
};

const approveOrDeny: Story = async (clients, dice, name) => {
  const owner = dice.pick(OWNERS);
  const routine = around({ approval: { prompt: name, timeout: `${WAIT_TIMEOUT}ms` } });
  const asked = await runNow(clients, name, owner, routine, 'approval.requested');
  if (!asked) return;
  const answer = async (verb: 'approve' | 'deny') => {
    await dawdle(clients, dice);
    const reply = await clients.acknowledged(clients.client.as(owner).approvals[verb](asked.approvalId), 409);
    return reply ? [reply.status] : [];
  };
  const acks = (await Promise.all([answer('approve'), answer('deny')])).flat();
  clients.ledger.approvals.push({ runId: asked.runId!, acks });
};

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

export const stories = [
  waitForEvent,
  approveOrDeny,
  cancelRun,
  rewakeOn((dice) => ({ trigger: { delay: `${dice.between(100, 3000)}ms` } })),
  rewakeOn((_, name) => ({
    trigger: { event: { type: 'approval', key: name } },
    timeout: `${WAIT_TIMEOUT}ms`,
  })),
];
