import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '@tickwright/core';
import { expect, test } from 'vitest';
import { createWorld, eventually, readAll, spawnWorker, tempFolder } from '../support/index.ts';

const PATIENCE = { timeout: 4 * MINUTE };

async function openOffice() {
  const world = createWorld();
  const journal = join(await tempFolder(), 'calls.jsonl');
  writeFileSync(journal, '');
  const config = new URL('import.config.ts', import.meta.url);
  const alice = world.engine.as('user:alice');
  await world.engine.owners.update('user:alice', { concurrency: 1 });
  return {
    alice,
    spawn: (env = {}) =>
      spawnWorker({
        ...world.process,
        config,
        concurrency: 10,
        env: { ...world.process.env, JOURNAL: journal, ...env },
      }),
    calls: (tool) =>
      readFileSync(journal, 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .filter(({ name }) => name === tool),
    start: () =>
      alice.runs.start({ runtime: 'agent:contacts', routine: 'importFile', input: { lines: 5000 } }),
    children: async (id) => (await readAll(alice.runs.list)).filter(({ parentId }) => parentId === id),
  };
}

test(
  '5,000 children each start once while workers are killed, and the user is told once',
  { timeout: 8 * MINUTE },
  async () => {
    const { alice, spawn, calls, start, children } = await openOffice();
    const first = await spawn({ HANG_IN: '500' });
    const { id } = await start();
    await eventually(() => calls('upsert').some(({ line }) => line === 500), PATIENCE);
    await first.kill();
    const second = await spawn();
    await eventually(() => calls('upsert').length > 1500, PATIENCE);
    await second.kill();
    await spawn();
    const run = await alice.runs.wait(id, { timeout: '6m' });

    expect(run).toMatchObject({ status: 'PARTIAL', completedSteps: 2 });
    const items = run.steps[1].parts;
    expect(
      items.filter(({ status }) => status !== 'done').map(({ index, error }) => [index + 1, error]),
    ).toEqual(
      [1000, 2000, 3000, 4000, 5000].map((line) => [line, `line ${line}: "nobody" is not an address`]),
    );
    expect((await children(id)).map((child) => child.id).sort()).toEqual(
      items.map(({ childId }) => childId).sort(),
    );
    const upserts = calls('upsert');
    expect(upserts.filter(({ line, runId }) => items[line - 1].childId !== runId)).toEqual([]);
    expect(new Set(upserts.map(({ line }) => line)).size).toBe(5000);
    // Only a call that a kill cut short is made again.
    expect(upserts.length).toBeLessThanOrEqual(5002);
    expect(calls('tell').map(({ text }) => text)).toEqual([expect.stringContaining('5 failed: line 1000')]);
  },
);

test('cancelling the import leaves nothing running', async () => {
  const { alice, spawn, calls, start, children } = await openOffice();
  await spawn({ HANG_IN: '30' });
  const { id } = await start();
  await eventually(() => calls('upsert').some(({ line }) => line === 30), PATIENCE);

  expect((await alice.runs.cancel(id)).status).toBe('CANCELLED');
  const ended = await Promise.all((await children(id)).map((child) => alice.runs.wait(child.id)));
  expect(ended.filter(({ status }) => status === 'CANCELLED')).toHaveLength(20);
  expect(ended.filter(({ status }) => status === 'SUCCESS')).toHaveLength(ended.length - 20);
  expect(await children(id)).toHaveLength(ended.length);
  expect(calls('tell')).toEqual([]);
});
