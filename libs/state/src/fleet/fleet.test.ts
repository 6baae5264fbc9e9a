import { expect, test } from 'vitest';
import { TestPartition } from '../testing/test-partition.ts';
import { heartbeat } from './fleet.ts';

/** Gives a function that lets time pass, beats for one worker, and says whether the catalogue is that worker's. */
function twoWorkers() {
  const partition = new TestPartition({ lease: '30s' });
  const beat = (id, seconds) => {
    partition.now += seconds * 1000;
    const runtime = { id: 'agent:test', digest: id, isPartial: false, info: { id: 'agent:test' } };
    const info = { id, startedAt: id, runtimes: [] };
    const args = { info, since: id === 'new' ? 2 : 1, runtimes: [runtime] };
    return partition.prepare(heartbeat, args)().published.length > 0;
  };
  expect([beat('old', 0), beat('new', 1), beat('old', 1)]).toEqual([true, true, false]);
  return beat;
}

test.each([29, 31, 3600])('an outage of %i s does not hand the catalogue to an older worker', (seconds) => {
  const beat = twoWorkers();
  expect([beat('old', seconds), beat('new', 1), beat('old', 4)]).toEqual([false, true, false]);
});

test.each([
  [
    [10, 10, 10],
    [false, false, true],
  ],
  [
    [60, 5],
    [false, true],
  ],
  [
    [20, 20, 20],
    [false, false, true],
  ],
])('an older worker that beats after %j s takes the catalogue of one that is gone', (gaps, expected) => {
  const beat = twoWorkers();
  expect(gaps.map((seconds) => beat('old', seconds))).toEqual(expected);
});
