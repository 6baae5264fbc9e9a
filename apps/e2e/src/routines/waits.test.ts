import { describe, expect, test } from 'vitest';
import { greeting, startPlatform } from '../support/api.ts';
import { configWith, createWorld, eventually, gate } from '../support/index.ts';

const approval = (more = {}) => ({ approval: { prompt: 'Ship it?', ...more } });
const waitFor = (more = {}) => ({ waitFor: { eventType: 'paid', eventKey: 'a', ...more } });
const paid = (payload = {}) => ({ eventType: 'paid', eventKey: 'a', payload });

async function start(tools = {}, settings = {}) {
  const world = createWorld(settings);
  const worker = await world.startWorker(configWith(tools));
  const alice = world.engine.as('user:alice');
  const begin = async (routine, more = {}) =>
    alice.tasks.run((await world.register(routine, { owner: 'user:alice', ...more })).id);
  return {
    ...world,
    worker,
    alice,
    begin,
    async park(routine, more = {}) {
      const { id } = await begin(routine, more);
      return eventually(async () => {
        const run = await alice.runs.get(id);
        return run.status === 'WAITING' && run;
      });
    },
    /** What waits keep in Redis, apart from what expires by itself. */
    async leftovers() {
      const patterns = ['approval*', 'waits', 'listeners', 'timers:*', 'work', 'steps:*'];
      const found = await Promise.all(
        patterns.map((each) => world.redis.keys(`${world.settings.prefix}:{*}:${each}`)),
      );
      const lives = await Promise.all(found.flat().map((key) => world.redis.pttl(key)));
      return found.flat().filter((_, index) => lives[index] === -1);
    },
  };
}

describe('an approval', () => {
  test('shows its prompt alone to an approver, and takes no answer from anyone else', async () => {
    const { admin, clientFor, runToEnd } = await startPlatform({ settings: { partitions: 4 } });
    const keyFor = async (owner, runtimes = ['agent:demo']) =>
      clientFor((await admin.keys.create({ role: 'owner', owner, runtimes })).key);
    const [alice, kim, bob] = await Promise.all(
      ['user:alice', 'user:kim', 'user:bob'].map((owner) => keyFor(owner)),
    );
    const task = await alice.tasks.register(greeting({ routine: [approval({ approvers: ['User:kim'] })] }));
    const ending = runToEnd(task.id);
    const shown = await eventually(async () => (await kim.approvals.list()).items[0] ?? false);
    const { id } = shown;
    expect(Object.keys(shown).sort()).toEqual(['expiresAt', 'id', 'prompt', 'requestedAt', 'status']);
    const [own] = (await alice.approvals.list()).items;
    expect(own).toMatchObject({ id, taskId: task.id, approvers: ['user:kim'] });
    expect((await admin.approvals.list()).items).toEqual([own]);
    await expect(kim.runs.get(own.runId)).rejects.toMatchObject({ code: 'not_found' });

    const viewer = clientFor((await admin.keys.create({ role: 'viewer' })).key);
    const service = clientFor((await admin.keys.create({ role: 'service', runtimes: ['agent:demo'] })).key);
    for (const client of [alice, viewer, service, admin.as('user:alice')])
      await expect(client.approvals.approve(id)).rejects.toMatchObject({ code: 'forbidden' });
    for (const client of [bob, admin.as('user:Kim'), await keyFor('user:kim', ['agent:other'])]) {
      expect((await client.approvals.list()).items).toEqual([]);
      await expect(client.approvals.deny(id)).rejects.toMatchObject({ code: 'not_found' });
    }

    const approve = () => kim.approvals.approve(id, { comment: 'go' }, { idempotencyKey: 'once' });
    expect(await approve()).toEqual({ ...shown, status: 'approved' });
    expect((await approve()).status).toBe('approved');
    await expect(admin.approvals.deny(id)).rejects.toThrow('was already approved');
    expect((await ending).steps[0].output).toMatchObject({
      decision: 'approved',
      by: 'user:kim',
      comment: 'go',
    });
  });

  test('that is denied cancels its run, with no worker up', async () => {
    const world = await start();
    const { id } = await world.park([approval(), { setState: { n: 1 } }]);
    await world.worker.close();
    await world.alice.approvals.deny((await world.alice.approvals.list()).items[0].id);
    expect(await world.alice.runs.get(id)).toMatchObject({
      status: 'CANCELLED',
      reason: 'approval_denied',
      steps: [{ status: 'failed', error: 'denied by user:alice', output: { decision: 'denied' } }],
    });
    await expect(world.alice.runs.resume(id)).rejects.toMatchObject({ code: 'conflict' });
    expect(await world.leftovers()).toEqual([]);
  });

  test('is named by its run until it is answered', async () => {
    const world = await start();
    const { id, approvalId } = await world.park([approval()]);
    await world.worker.close();
    expect(await world.alice.approvals.approve(approvalId)).toMatchObject({ runId: id });
    expect((await world.alice.runs.get(id)).approvalId).toBeUndefined();
  });

  test('whose run is cancelled can no longer be answered', async () => {
    const world = await start();
    const { id } = await world.park([approval()]);
    const [pending] = (await world.alice.approvals.list()).items;
    await world.alice.runs.cancel(id);
    expect((await world.alice.approvals.list()).items).toEqual([]);
    await expect(world.alice.approvals.approve(pending.id)).rejects.toThrow('was already cancelled');
  });
});

describe('a wait for an event', () => {
  test("is woken by its owner's event or a broadcast, with the payload intact", async () => {
    const world = await start();
    const payload = { list: [], map: {}, big: 9007199254740991, text: '작업\t"\n' };
    const run = await world.park([waitFor(), waitFor()]);
    expect(run.reason).toBe('event');
    expect(await world.engine.as('user:bob').events.send(paid({ from: 'bob' }))).toEqual({ matched: 0 });
    expect(await world.engine.events.send(paid({ from: 'system' }))).toEqual({ matched: 0 });
    expect(await world.alice.events.send(paid(payload))).toEqual({ matched: 1 });
    await world.engine.events.send({ ...paid({ from: 'all' }), broadcast: true });
    expect((await world.ended(run)).steps.map(({ output }) => output)).toEqual([payload, { from: 'all' }]);
    expect(await world.leftovers()).toEqual([]);
  });

  test('is woken once by a broadcast, for each owner in each partition', async () => {
    const world = await start({}, { partitions: 3 });
    const routine = [waitFor(), waitFor({ timeout: '1ms', onTimeout: 'continue' })];
    const runs = await Promise.all(
      Array.from({ length: 12 }, async (_, index) => {
        const task = await world.register(routine, { owner: `user:${index}` });
        const { id } = await world.engine.tasks.run(task.id);
        await eventually(async () => (await world.engine.runs.get(id)).reason === 'event');
        return { id };
      }),
    );
    expect(await world.engine.events.send({ ...paid({ n: 1 }), broadcast: true })).toEqual({ matched: 12 });
    for (const run of runs)
      expect((await world.ended(run)).steps.map(({ output }) => output)).toEqual([{ n: 1 }, null]);
    expect(await world.leftovers()).toEqual([]);
  });

  test('takes the events since its run began, oldest first and each once', async () => {
    const held = gate();
    const world = await start({ held: held.tool });
    await world.alice.events.send(paid({ n: 0 }));
    const last = waitFor({ timeout: '1ms', onTimeout: 'continue' });
    const run = await world.begin([{ tool: 'held' }, waitFor(), waitFor(), last]);
    await held.entered();
    for (const n of [1, 2]) await world.alice.events.send(paid({ n }));
    held.openAll();
    expect((await world.ended(run)).steps.map(({ output }) => output)).toEqual([
      'through',
      { n: 1 },
      { n: 2 },
      null,
    ]);
  });

  test('keeps an event that came in time, though no worker was up until after the timeout', async () => {
    const world = await start();
    const run = await world.park([waitFor()]);
    await world.worker.close();
    await world.alice.events.send(paid({ n: 1 }));
    const backdated = (text) => text.replace(String(Date.parse(run.waitingUntil)), '1');
    await world.editWork(run.id, ({ columns }) => ({ due: 1, columns: columns.map(backdated) }));
    await world.startWorker(configWith({}));
    expect(await world.ended(run)).toMatchObject({ status: 'SUCCESS', steps: [{ output: { n: 1 } }] });
  });
});

test('waits that time out leave nothing behind, and a failed one waits again when resumed', async () => {
  const world = await start();
  const runs = await Promise.all([waitFor, approval].map((step) => world.begin([step({ timeout: '50ms' })])));
  expect(await Promise.all(runs.map(world.ended))).toMatchObject([
    { status: 'FAILURE', reason: 'wait_timeout' },
    { status: 'CANCELLED', reason: 'approval_timeout' },
  ]);
  expect(await world.leftovers()).toEqual([]);
  await world.alice.events.send(paid({ late: true }));
  const resumed = await world.ended(await world.alice.runs.resume(runs[0].id));
  expect(resumed).toMatchObject({ status: 'SUCCESS', steps: [{ attempts: 2, output: { late: true } }] });
});

test('a wait whose run is cancelled, in any way, leaves nothing behind', async () => {
  const world = await start();
  for (const step of [waitFor, approval]) {
    await world.alice.runs.cancel((await world.park([step()])).id);
    const replaced = await world.park([step()], { overlap: 'replace' });
    const { id } = await world.alice.tasks.run(replaced.taskId);
    await eventually(async () => (await world.alice.runs.get(id)).status === 'WAITING');
    await world.alice.tasks.cancel(replaced.taskId);
  }
  expect(await world.leftovers()).toEqual([]);
  expect(await world.alice.events.send(paid())).toEqual({ matched: 0 });
});
