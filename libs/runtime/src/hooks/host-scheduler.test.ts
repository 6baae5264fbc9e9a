import { toInstant } from '@tickwright/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { hostScheduler } from './host-scheduler.ts';

const START = Date.UTC(2030, 0, 1);
const ONE_WAY = 10;

test.each([
  ['agrees with', 0, START],
  ['is ahead of', -5000, START - 5000 - ONE_WAY],
  ['is behind', 5000, START + 5000 - ONE_WAY],
])("`since` is on Redis's clock, and never late, when the host's %s it", async (_, offset, expected) => {
  vi.useFakeTimers({ toFake: ['Date'], now: START + 300 });
  onTestFinished(() => void vi.useRealTimers());
  const client: any = {
    as: () => ({ rewakes: { schedule: async (input) => input } }),
    clock: {
      async get() {
        const now = toInstant(Date.now() + ONE_WAY + offset);
        vi.setSystemTime(Date.now() + 2 * ONE_WAY);
        return { now };
      },
    },
  };
  const sent = await hostScheduler(client)('user:alice', { since: toInstant(START) } as any);
  expect(sent).toEqual({ since: toInstant(expected) });
});
