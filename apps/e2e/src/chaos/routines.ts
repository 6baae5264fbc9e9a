import type { Step } from '@tickwright/core';
import type { Dice } from './dice.ts';

/** A call that names its own place in the routine, so that the checker need not trust the idempotency key for it. */
export const call = (tool: string, step: number | string, params = {}): Step => ({
  tool,
  params: { step: String(step), ...params },
});

/** The steps of the waits' stories: `middle` between two calls, the second of which must not come twice. */
export const around = (middle: Step) => [call('sync', 0), middle, call('charge', 2)];

export const longCallFirst = (takes: number) => [call('sync', 0, { takes }), call('charge', 1)];

const anyTool = (dice: Dice) => dice.pick(['charge', 'sync']);
const plain = (dice: Dice) => [0, 1, 2].map((step) => call(anyTool(dice), step));

/** Slow enough that a fault finds many in mid-call. */
const slow = (dice: Dice) =>
  [0, 1, 2].map((step) => call(anyTool(dice), step, { takes: dice.between(50, 1500) }));

const retrying = (dice: Dice) => [
  { ...call(anyTool(dice), 0, { refusals: dice.between(1, 2) }), retryDelay: `${dice.between(0, 1000)}ms` },
  call('charge', 1),
];

const sleeping = (dice: Dice) => around({ sleep: `${dice.between(100, 3000)}ms` });

const looping = (dice: Dice) =>
  around({
    ...call(anyTool(dice), '1.${{ item }}', { takes: dice.between(0, 100) }),
    forEach: '["0", "1", "2", "3"]',
    concurrency: 2,
  });

const limited = (dice: Dice) => [call('metered', 0, { takes: dice.between(0, 50) }), call('charge', 1)];

/** A step of the durable tool. */
export const agent = (dice: Dice, step: number, params = {}) =>
  call('agent', step, { takes: dice.between(0, 300), refusals: dice.between(0, 1), ...params });

const durable = (dice: Dice) => [agent(dice, 0), call('charge', 1)];

const routines = [
  plain,
  plain,
  plain,
  plain,
  plain,
  plain,
  slow,
  slow,
  retrying,
  sleeping,
  looping,
  limited,
  durable,
];

export const anyRoutine = (dice: Dice): Step[] => dice.pick(routines)(dice);
