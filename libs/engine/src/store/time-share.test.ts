import { expect, test } from 'vitest';
import { TimeShare } from './time-share.ts';

/** A clock that only work moves, and an event loop that is turned by hand. */
function setUp() {
  let now = 0;
  const turn = [];
  let timers = [];
  const share = new TimeShare({
    elapsed: () => now,
    afterThisTurn: (work) => void turn.push(work),
    start: (delay, fire) => (timers.push({ at: now + delay, fire }), () => {}),
    random: () => 0,
  });
  const done = [];
  const work = (owner, cost) => share.run(owner, () => ((now += cost), done.push(owner)));
  /** Gives the owners whose work ran in it. */
  const nextTurn = (after = 0) => {
    now += after;
    done.length = 0;
    for (const { at, fire } of timers) if (at <= now) fire();
    timers = timers.filter(({ at }) => at > now);
    for (const each of turn.splice(0)) each();
    return [...done];
  };
  return { share, work, done, nextTurn };
}

test('work past a slice waits for the next turn, where the owners go round', () => {
  const { work, done, nextTurn } = setUp();
  for (let count = 0; count < 100; count++) void work('user:loud', 4);
  void work('user:quiet', 1);
  expect(done).toEqual(['user:loud', 'user:loud', 'user:loud']);
  expect(nextTurn()).toEqual(['user:loud', 'user:quiet', 'user:loud', 'user:loud']);
});

test('an owner rests for as long as its long work took, while others go on', () => {
  const { work, nextTurn } = setUp();
  void work('user:loud', 100);
  void work('user:loud', 100);
  void work('user:quiet', 1);
  expect(nextTurn()).toEqual(['user:quiet']);
  expect(nextTurn(98)).toEqual([]);
  expect(nextTurn(1)).toEqual(['user:loud']);
});

test('the system yields, but never rests', () => {
  const { work, done, nextTurn } = setUp();
  void work('system:system', 100);
  void work('system:system', 100);
  expect(done).toHaveLength(1);
  expect(nextTurn()).toHaveLength(1);
});

test('work that starts more work cannot pass the slice with it', () => {
  const { share, work, done } = setUp();
  void share.run('user:loud', () => Array.from({ length: 100 }, () => work('user:loud', 5)));
  expect(done).toHaveLength(2);
});

test('work that waited gives its result or its error', async () => {
  const { share, work, nextTurn } = setUp();
  void work('user:a', 10);
  const results = Promise.allSettled([
    share.run('user:a', () => JSON.parse('{')),
    share.run('user:a', () => 7),
  ]);
  nextTurn();
  expect(await results).toMatchObject([{ reason: expect.any(SyntaxError) }, { value: 7 }]);
});
