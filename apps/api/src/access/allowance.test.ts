import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Allowance } from './allowance.ts';

it('never grants more than its size plus what has refilled, and keeps its word on the wait', () => {
  const requests = fc.array(fc.record({ pause: fc.nat(300), count: fc.integer({ min: 1, max: 5 }) }), {
    size: 'medium',
  });
  const property = fc.property(requests, (all) => {
    const allowance = new Allowance(5, 1000);
    let [now, granted] = [0, 0];
    for (const { pause, count } of all) {
      now += pause;
      const wait = allowance.take('a', now, count);
      if (wait > 0) expect(allowance.take('a', (now += wait + 0.001), count)).toBe(0);
      granted += count;
      expect(granted).toBeLessThanOrEqual(5 + now / 200);
    }
  });
  fc.assert(property, { seed: 1 });
});

it('forgets the name that was seen longest ago once it holds 50,000', () => {
  const allowance = new Allowance(1, 1000);
  for (const name of ['busy', 'idle', 'busy']) allowance.take(name, 0);
  for (let name = 0; name < 49_999; name += 1) allowance.take(String(name), 0);
  expect([allowance.take('busy', 0), allowance.take('idle', 0)]).toEqual([1000, 0]);
});
