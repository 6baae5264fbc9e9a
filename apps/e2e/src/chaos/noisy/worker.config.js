import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

const calls = new Map();

/** A slow call, which keeps its input as a real one would. */
async function hold(input, { owner, signal }) {
  const count = calls.get(owner) ?? { now: 0, most: 0 };
  calls.set(owner, count);
  count.most = Math.max(count.most, (count.now += 1));
  await sleep(input.millis, undefined, { signal }).finally(() => (count.now -= 1));
  return Object.keys(input).length;
}

const tools = {
  noop: { run: () => null },
  hold: { run: hold },
  mostHeld: { run: ({ owner }) => calls.get(owner)?.most ?? 0 },
  text: { run: ({ length }) => randomBytes(length / 2).toString('hex') },
  list: { run: ({ length }) => Array.from({ length }, (_, index) => index) },
  fail: { run: () => Promise.reject(new Error('x'.repeat(2000))) },
};

export default { runtimes: [{ id: 'agent:noisy', tools }] };
