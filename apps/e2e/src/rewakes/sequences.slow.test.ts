import { DAY } from '@tickwright/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RUNTIME, eventually } from '../support/index.ts';
import { isEnding, onEvent, withHook } from './rig.ts';

const QUOTA = 3;
const CRON_FIRES = 2;

const id = fc.constantFrom('a', 'b', 'c', 'd');
const key = fc.constantFrom('x', 'y');
const step = fc.oneof(
  { weight: 4, arbitrary: fc.record({ do: fc.constantFrom('delay', 'cron', 'wait'), id, key }) },
  { weight: 2, arbitrary: fc.record({ do: fc.constant('event'), key }) },
  fc.record({ do: fc.constant('cancel'), id }),
  fc.record({ do: fc.constant('time') }),
);

/** What should come of the steps when each is finished before the next. */
function predict(steps) {
  const pending = new Map();
  const envelopes = new Map<number, { ending?: string; calls: number }>();
  const end = (name: string, ending: string) => {
    if (pending.has(name)) pending.get(name).ending = ending;
    pending.delete(name);
  };
  const fire = (name: string, envelope) => {
    if ((envelope.calls += 1) === (envelope.do === 'cron' ? CRON_FIRES : 1)) end(name, 'fired');
  };
  for (const [serial, each] of steps.entries()) {
    if (each.do === 'cancel') end(each.id, 'cancelled');
    else if (each.do === 'time') pending.forEach((envelope, name) => fire(name, envelope));
    else if (each.do === 'event')
      pending.forEach(
        (envelope, name) => envelope.do === 'wait' && envelope.key === each.key && fire(name, envelope),
      );
    else if (pending.has(each.id) || pending.size < QUOTA) {
      end(each.id, 'replaced');
      pending.set(each.id, { ...each, calls: 0 });
      envelopes.set(serial, pending.get(each.id));
    }
  }
  return envelopes;
}

test('any sequence ends each envelope exactly once and returns the quota to zero', async () => {
  const world = await withHook(undefined, { rewakeQuota: QUOTA, partitions: 2 });
  await world.startWorker(world.config);
  const { rewakes } = world.engine;
  const soon = { interval: 2 };
  let serial = 0;

  const property = fc.asyncProperty(
    fc.array(step, { minLength: 4, maxLength: 20 }),
    fc.boolean(),
    async (given, isPatient) => {
      const runtime = `${RUNTIME}:${(serial += 1)}`;
      const steps = [...given, ...Array(CRON_FIRES).fill({ do: 'time' })];
      const scheduled: number[] = [];
      const pending = async () => (await rewakes.list({ runtime })).items;
      const ignoring = (code: string) => (error) => expect(error.code).toBe(code);

      for (const [correlation, each] of steps.entries()) {
        const eventKey = `${runtime}:${each.key}`;
        const trigger = { delay: { delay: '1h' }, cron: { cron: world.cron }, wait: onEvent(eventKey) }[
          each.do
        ];
        const timeout = each.do === 'cron' ? '30d' : '1h';
        if (each.do === 'time') await world.pass(DAY);
        else if (each.do === 'event') await world.send(eventKey);
        else if (each.do === 'cancel')
          await rewakes.cancel(each.id, { runtime }).catch(ignoring('not_found'));
        else
          await world
            .schedule(trigger, { id: each.id, runtime, correlation, timeout, maxAttempts: CRON_FIRES })
            .then(() => scheduled.push(correlation), ignoring('quota_exceeded'));
        const isBusy = ({ status, dueAt, trigger }) =>
          status === 'firing' ||
          Date.parse(dueAt) < Date.now() ||
          (each.do === 'event' && trigger.event?.key === eventKey);
        if (isPatient) await eventually(async () => !(await pending()).some(isBusy), soon);
        expect((await rewakes.getQuota(runtime)).pending).toBeLessThanOrEqual(QUOTA);
      }

      await eventually(async () => (await pending()).length === 0 || (await world.pass(DAY), false), soon);
      const endings = () => world.activity.filter((each) => each.runtime === runtime && isEnding(each));
      await eventually(() => endings().length >= scheduled.length, soon);
      expect(
        endings()
          .map(({ correlation }) => correlation)
          .sort(),
      ).toEqual(scheduled.toSorted());
      expect(await rewakes.getQuota(runtime)).toMatchObject({ pending: 0 });

      const predicted = predict(steps);
      if (isPatient) expect(scheduled).toEqual([...predicted.keys()]);
      for (const { correlation, status } of endings()) {
        const calls = world.calls.filter(
          (call) => call.runtimeId === runtime && call.correlation === correlation,
        );
        if (isPatient)
          expect(predicted.get(correlation as number)).toMatchObject({ ending: status, calls: calls.length });
        if (steps[correlation as number].do !== 'cron')
          expect(calls).toHaveLength(status === 'fired' ? 1 : 0);
      }
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 40, endOnFailure: true });

  const held = /:(pending|waits|listeners|timers|work|lease|deadlines)\b/;
  await eventually(async () =>
    expect((await world.storedKeys()).filter((name) => held.test(name))).toEqual([]),
  );
  const started = world.activity.filter(({ type }) => type === 'rewake.scheduled');
  expect(world.activity.filter(isEnding)).toHaveLength(started.length);
});
