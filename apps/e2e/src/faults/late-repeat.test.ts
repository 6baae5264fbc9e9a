import { expect, test } from 'vitest';
import { NOOP, RUNTIME, createIdleWorld, eventually } from '../support/index.ts';

const oneOff = (at: string) => ({ name: 'once', runtime: RUNTIME, schedule: { at }, routine: NOOP });
const once = { idempotencyKey: 'same' };

test('a repeated registration of "in an hour" is told the instant that was stored', async () => {
  const { tasks } = await createIdleWorld();
  const first = await tasks.register(oneOff('1h'), once);
  await eventually(() => Date.now() > Date.parse(first.createdAt) + 20);
  expect(await tasks.register(oneOff('1h'), once)).toEqual(first);
});

test('a repeated registration is not refused because its instant has passed meanwhile', async () => {
  const { tasks } = await createIdleWorld(undefined, { partitions: 3 });
  const { input, first } = await eventually(async () => {
    const input = oneOff(new Date(Date.now() + 300).toISOString());
    return { input, first: await tasks.register(input, once) };
  });
  await eventually(() => expect(tasks.register({ ...input, dryRun: true })).rejects.toThrow(/past/));
  expect(await tasks.register(input, once)).toMatchObject({ id: first.id, schedule: first.schedule });
  await expect(tasks.register({ ...input, name: 'other' }, once)).rejects.toThrow(/past/);
});
