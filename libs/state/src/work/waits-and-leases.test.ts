import { DAY, HOUR, MINUTE, SECOND, parseInput, resolveSettings, rewakeSpecSchema } from '@tickwright/core';
import { describe, expect, test } from 'vitest';
import * as rules from '../index.ts';
import { TestPartition } from '../testing/test-partition.ts';

const settings = resolveSettings();
const owner = 'user:kim';

function send(store, n, caller = { role: 'service', owner }) {
  const draft = rules.draftEvent({ eventType: 'paid', eventKey: '7', payload: { n } }, caller, settings);
  return store.commit(rules.acceptEvent, { ...draft, token: store.token(), cap: 1e9 });
}

function withHeldRun(traits) {
  const store = new TestPartition();
  const id = store.register(traits);
  const park = (claim, wait, path = '0') =>
    store.commit(rules.parkRun, {
      claim,
      changes: new Map(),
      reason: wait.kind,
      waits: [{ ...wait, path, until: store.now + HOUR }],
    });
  return { store, id, park, claim: store.tick(id) };
}

describe("a run's wait for an event", () => {
  const wait = { kind: 'event', eventType: 'paid', eventKey: '7' };

  test("holds no lease, and ends with its own owner's event", () => {
    const { store, claim, park } = withHeldRun();
    park(claim, wait);
    expect([store.members(store.keys.deadlines), store.claim(claim.id)]).toEqual([[], undefined]);
    expect(
      [send(store, 1, { role: 'service', owner: 'user:bo' }), send(store, 2), send(store, 3)].map(
        ({ matched }) => matched,
      ),
    ).toEqual([0, 1, 0]);
    expect(store.claim(claim.id).records.get('0')).toMatchObject({ status: 'done', output: '{"n":2}' });
  });

  test('takes early events oldest first, each once', () => {
    const { store, claim, park } = withHeldRun();
    for (const n of [1, 2]) send(store, n);
    let held = claim;
    const outputs = ['0', '1', '2'].map((path) => {
      park(held, wait, path);
      held = store.claim(claim.id);
      return held?.records.get(path).output;
    });
    expect(outputs).toEqual(['{"n":1}', '{"n":2}', undefined]);
  });

  test('misses no event that lands while it is being parked', () => {
    const { store, claim } = withHeldRun();
    const parking = {
      claim,
      changes: new Map(),
      reason: 'event',
      waits: [{ ...wait, path: '0', until: store.now + HOUR }],
    };
    const park = store.prepare(rules.parkRun, parking);
    send(store, 1);
    expect(park()).toBe('conflict');
  });

  test.each([
    [HOUR - 1, '{"n":1}'],
    [HOUR + 1, undefined],
  ])('is decided by when the event came, %i ms in, however late the worker is', (time, output) => {
    const { store, claim, park } = withHeldRun();
    park(claim, wait);
    store.now += time;
    send(store, 1);
    store.now += 2 * DAY;
    while (store.commit(rules.expireEvents));
    expect(store.claim(claim.id).records.get('0')?.output).toBe(output);
  });
});

describe('an approval', () => {
  function withApproval() {
    const made = withHeldRun();
    const { store } = made;
    made.park(made.claim, { kind: 'approval', prompt: 'Pay?', approvers: ['user:bo'] });
    const [id] = store.members(`${store.keys.principalApprovals}user:bo`);
    const answer = (verdict) =>
      store.prepare(rules.answerApproval, { id, verdict, by: 'user:bo', output: '1' });
    return { ...made, answer, status: () => store.commit(rules.loadApproval, id).status };
  }

  test.each([
    ['approved', 'WAITING approval', true],
    ['denied', 'CANCELLED approval_denied', false],
  ])('that is %s takes no second answer', (verdict, row, goesOn) => {
    const { store, id, claim, answer, status } = withApproval();
    const rival = answer('approved');
    expect([answer(verdict)(), rival(), answer('denied')()]).toEqual([
      'answered',
      'conflict',
      { refused: 'ended' },
    ]);
    expect([status(), store.history(id), store.members(store.keys.approvals)]).toEqual([verdict, [row], []]);
    expect(store.claim(claim.id) !== undefined).toBe(goesOn);
  });

  test('takes no answer that arrives at its deadline', () => {
    const { store, claim, answer, status } = withApproval();
    const slow = answer('approved');
    store.now += HOUR;
    expect([slow(), answer('approved')()]).toEqual(['conflict', { refused: 'ended' }]);
    store.claim(claim.id);
    expect(status()).toBe('timed_out');
  });

  test('ends with its run', () => {
    const { store, claim, status } = withApproval();
    store.commit(rules.cancelRun, claim.id);
    expect(status()).toBe('cancelled');
  });
});

describe('a takeover', () => {
  /** Lets time pass as maintenance does, and returns how much work was offered. */
  function watch(store, time) {
    let offered = 0;
    for (const end = store.now + time; store.now < end; store.now += 5 * SECOND)
      offered += store.commit(rules.offerTakeovers).offered;
    return offered;
  }

  test('comes after the lease, and fences the old holder', () => {
    const { store, claim } = withHeldRun();
    expect([watch(store, 30 * SECOND), store.claim(claim.id), watch(store, 15 * SECOND)]).toEqual([
      0,
      undefined,
      1,
    ]);
    const next = store.claim(claim.id);
    expect([next.takeovers, store.commit(rules.renewLease, claim).standing]).toEqual([1, 'lost']);
    expect([store.finish(claim), store.finish(next)]).toEqual([false, true]);
  });

  test('waits a lease after an outage, in which no holder could renew', () => {
    const { store } = withHeldRun();
    store.now += HOUR;
    expect([watch(store, 30 * SECOND), watch(store, 5 * SECOND)]).toEqual([0, 1]);
  });

  test('is called off by a holder that comes back first', () => {
    const { store, claim } = withHeldRun();
    watch(store, MINUTE);
    expect([store.commit(rules.renewLease, claim).standing, store.claim(claim.id)]).toEqual([
      'held',
      undefined,
    ]);
  });
});

describe('a limit', () => {
  function withLimit(rule) {
    const store = new TestPartition();
    const permit = (run, token = run) => ({ limit: 'limit_1', permit: `${run} 0`, token });
    const take = (run, token) =>
      store.commit(rules.takePermit, {
        ...permit(run, token),
        run,
        owner: run[0],
        rule: { pool: 'default', runtime: 'agent:test', tool: 't', ...rule },
      }).isGranted;
    return { store, take, giveBack: (run) => store.commit(rules.returnPermit, permit(run)).reserved };
  }

  test('lets owners take turns, and nobody pass those who wait', () => {
    const { store, take, giveBack } = withLimit({ concurrency: 1 });
    expect(['a1', 'a2', 'a3', 'b1'].map((run) => take(run))).toEqual([true, false, false, false]);
    expect([giveBack('a1'), take('c1'), take('a2')]).toEqual([['a2'], false, true]);
    const order = ['a2'];
    while (order.at(-1)) {
      const [next] = giveBack(order.at(-1));
      order.push(next && take(next) && next);
    }
    expect([order, store.keyspace.keys()]).toEqual([['a2', 'b1', 'a3', 'c1', undefined], []]);
  });

  test("passes a permit to the run's next holder", () => {
    const { take, giveBack } = withLimit({ concurrency: 1 });
    expect([take('a1'), take('b1'), take('a1', 'next'), giveBack('a1')]).toEqual([true, false, true, []]);
  });

  test('has room in its rate when the oldest call leaves the window', () => {
    const { store, take } = withLimit({ rate: { max: 2, per: MINUTE } });
    const granted = ['a1', 'a2', 'a3'].map((run) => ((store.now += SECOND), take(run)));
    const reservedAfter = (time) => (
      (store.now += time),
      store.commit(rules.refreshLimit, { limit: 'limit_1' }).reserved
    );
    expect([granted, ...[58 * SECOND - 1, 1].map(reservedAfter)]).toEqual([[true, true, false], [], ['a3']]);
  });
});

describe('a chain of rewakes', () => {
  function withRewake(given) {
    const store = new TestPartition({ rewakeQuota: 1 });
    const clock = { settings, now: () => store.now };
    const spec = { ...given, reason: 'test' };
    const identity = { owner, runtime: 'agent:test', pool: 'default', hookId: 'gate', attempt: 1 };
    const draft = rules.draftEnvelope(
      clock,
      identity,
      { hookEvent: 'preTool' },
      parseInput(rewakeSpecSchema, spec),
    );
    const schedule = () => store.commit(rules.scheduleRewake, draft);
    const pending = () => store.members(store.keys.pending);
    const claim = () => store.commit(rules.claimFire, { id: pending()[0], token: store.token() });
    const chain = (held) =>
      store.commit(rules.endFire, {
        claim: held,
        ending: rules.afterResult(clock, held.firing, { rewakes: [spec] }),
      });
    schedule();
    return { store, schedule, pending, claim, chain };
  }

  test('goes on at a full quota, and ends at maxAttempts', () => {
    const { store, schedule, pending, claim, chain } = withRewake({
      trigger: { delay: '5m' },
      maxAttempts: 2,
    });
    for (const attempt of [1, 2]) {
      expect([schedule(), claim()]).toEqual([{ refused: 'quota', quota: 1 }, undefined]);
      store.now += 5 * MINUTE;
      const held = claim();
      expect([held.firing.record.attempt, claim(), chain(held)]).toEqual([attempt, undefined, 'fired']);
    }
    expect(pending()).toEqual([]);
  });

  test('hears an event that came during its fire, and none twice', () => {
    const { store, claim, chain } = withRewake({ trigger: { event: { type: 'paid', key: '7' } } });
    send(store, 1);
    const first = claim();
    send(store, 2);
    chain(first);
    const second = claim();
    chain(second);
    expect([first.payload, second.payload, claim()]).toEqual(['{"n":1}', '{"n":2}', undefined]);
  });

  test('is cut by a cancel during its fire', () => {
    const { store, pending, claim, chain } = withRewake({ trigger: { delay: '5m' } });
    store.now += 5 * MINUTE;
    const held = claim();
    store.commit(rules.cancelRewake, held.hold.id);
    expect([chain(held), pending()]).toEqual(['fired', []]);
  });
});

describe('alerts', () => {
  function alertsAfter(statuses, areOn) {
    const store = new TestPartition();
    if (areOn) store.commit(rules.keepAlertsOn);
    const id = store.register({ pauseAfter: 3 });
    for (const status of statuses) store.finish(store.tick(id), status);
    const holds = store.members(store.keys.alerts).map((id) => ({ id, token: 'a' }));
    return { store, holds, types: holds.map((hold) => store.commit(rules.claimAlert, hold).type) };
  }

  test.each([
    [['FAILURE', 'FAILURE', 'SUCCESS', 'SUCCESS'], true, ['task.failing', 'task.recovered']],
    [['FAILURE', 'FAILURE', 'PARTIAL'], true, ['task.failing', 'task.paused']],
    [['FAILURE', 'SUCCESS'], false, []],
  ])('the runs %j, with alerts on: %s, raise %j', (statuses, areOn, types) => {
    expect(alertsAfter(statuses, areOn).types).toEqual(types);
  });

  test('one is tried again at its time, and then deleted', () => {
    const {
      store,
      holds: [hold],
    } = alertsAfter(['FAILURE'], true);
    store.commit(rules.releaseAlert, { hold, retryAt: store.now + MINUTE });
    expect(store.commit(rules.claimAlert, hold)).toBeUndefined();
    store.now += MINUTE;
    expect(store.commit(rules.claimAlert, hold).attempts).toBe(2);
    store.commit(rules.releaseAlert, { hold });
    expect(store.members(store.keys.alerts)).toEqual([]);
  });
});
