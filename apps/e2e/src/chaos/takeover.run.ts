import { expect, test } from 'vitest';
import { createFleet } from '../faults/fleet.ts';
import { eventually } from '../support/index.ts';

const RUNS = 200;

test("at the default lease, a killed worker's runs go on within 40 s", { timeout: 120_000 }, async () => {
  const fleet = await createFleet({ lease: '30s' });
  const [killed, peer] = await Promise.all([fleet.spawn(), fleet.spawn()]);
  const routine = [{ tool: 'sync', params: { until: 'killed' } }];
  const tasks = await Promise.all(Array.from({ length: RUNS }, () => fleet.register(routine)));
  await fleet.fire(tasks);
  await fleet.called(RUNS);
  const held = fleet.calls().filter(({ pid }) => pid === killed.pid).length;
  expect(held).toBeGreaterThan(0);

  // The leases are new, which is the worst case.
  const killedAt = performance.now();
  await killed.kill();
  fleet.release('killed');
  const secondsUntil = async (calls: number) => {
    await eventually(() => fleet.calls().length >= calls, { timeout: 60_000 });
    return (performance.now() - killedAt) / 1000;
  };
  const [first, last] = [await secondsUntil(RUNS + 1), await secondsUntil(RUNS + held)];
  console.log(`${held} runs went on between ${first.toFixed(1)} s and ${last.toFixed(1)} s after the kill`);
  expect(
    new Set(
      fleet
        .calls()
        .slice(RUNS)
        .map(({ pid }) => pid),
    ),
  ).toEqual(new Set([peer.pid]));
  expect(last).toBeLessThan(40);
});
