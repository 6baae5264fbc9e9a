import { expect, test } from 'vitest';
import { NOOP, RUNTIME, createIdleWorld } from '../support/index.ts';

const named = (name) => ({
  key: 'k',
  name,
  runtime: RUNTIME,
  schedule: { cron: '0 0 29 2 *' },
  routine: NOOP,
});
const once = { idempotencyKey: 'once' };

test('a repeated upsert that created its task still says so', async () => {
  const { tasks } = await createIdleWorld();
  const { id } = await tasks.register(named('first'), once);
  expect(await tasks.register(named('first'), once)).toMatchObject({ id, change: 'created' });
  expect(await tasks.register(named('first'), { idempotencyKey: 'new' })).toMatchObject({
    change: 'unchanged',
  });
});

test('a repeated upsert that changed nothing does not undo a later update', async () => {
  const { tasks } = await createIdleWorld();
  const { id } = await tasks.register(named('first'));
  await tasks.register(named('first'), once);
  await tasks.update(id, { name: 'second' });
  await tasks.register(named('first'), once);
  expect((await tasks.get(id)).name).toBe('second');
});

test('a repeated upsert does not bring back a task that was cancelled since', async () => {
  const { tasks } = await createIdleWorld();
  const { id } = await tasks.register(named('first'));
  await tasks.register(named('second'), once);
  await tasks.cancel(id);
  await expect(tasks.register(named('second'), once)).rejects.toMatchObject({
    code: 'conflict',
    field: 'Idempotency-Key',
  });
  expect((await tasks.list()).items).toEqual([]);
});
