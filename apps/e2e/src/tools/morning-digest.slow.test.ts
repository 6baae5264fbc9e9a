import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createWorld, eventually, spawnWorker } from '../support/index.ts';
import { catalogue } from './rig.ts';

const example = new URL('../../../../examples/morning-digest/', import.meta.url);

test("the morning digest example sends its server's headlines at its tick", async () => {
  const world = createWorld();
  const worker = await spawnWorker({ ...world.process, config: new URL('tickwright.config.ts', example) });
  await eventually(async () =>
    expect((await catalogue(world)).tools).toMatchObject([
      { name: 'news.headlines', idempotent: true },
      { name: 'send' },
    ]),
  );
  await world.makeDue(
    await world.engine.tasks.register(JSON.parse(readFileSync(new URL('task.json', example), 'utf8'))),
  );

  const { msg } = await worker.waitForLog((line) => line.msg?.startsWith('to user:alice'));
  expect(msg.split('\n')).toEqual([
    'to user:alice: Good morning!',
    '- Tide gauges get a second life as weather stations',
    '- A moss survives a winter in orbit',
    '- The night tram will run every ten minutes',
  ]);
});
