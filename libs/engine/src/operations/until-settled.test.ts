import { expect, test } from 'vitest';
import { untilSettled } from './until-settled.ts';

test('it gives up in the end, and names what keeps changing', async () => {
  await expect(untilSettled('rewake', async () => undefined)).rejects.toMatchObject({
    code: 'unavailable',
    message: 'the rewake keeps being changed by other callers; try again',
  });
});
