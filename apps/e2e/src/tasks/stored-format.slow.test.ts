import { DAY } from '@tickwright/core';
import * as runtime from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { configFor } from '../stored-format/config.js';
import { loadKeys, readFixture } from '../stored-format/fixture.ts';
import { compareReads } from '../stored-format/reads.ts';
import { type ToolCall, finishStories } from '../stored-format/scenes.ts';
import { NOOP, configWith, createWorld, eventually, noop, startAlertReceiver } from '../support/index.ts';

/** Each filter that has an index of its own gives what the whole list has. */
async function expectListsToBeIndexed(engine) {
  const cancelled = (await engine.tasks.list({ status: 'cancelled', limit: 1000 })).items;
  for (const kind of ['tasks', 'runs']) {
    const idsOf = async (filter) =>
      (await engine[kind].list({ ...filter, limit: 1000 })).items.map(({ id }) => id);
    const { items } = await engine[kind].list({ limit: 1000 });
    const all = kind === 'tasks' ? [...items, ...cancelled] : items;
    for (const { owner, status } of new Map(all.map((item) => [item.owner + item.status, item])).values()) {
      const fitting = all.filter((item) => item.owner === owner && item.status === status);
      expect(await idsOf({ owner, status })).toEqual(fitting.map(({ id }) => id));
    }
    for (const runtime of new Set<string>(items.map((item) => item.runtime))) {
      const fitting = items.filter((item) => `${item.runtime}:`.startsWith(`${runtime}:`));
      expect(await idsOf({ runtime })).toEqual(fitting.map(({ id }) => id));
    }
  }
}

// A format that has been released keeps its fixture for good.
test.each([2])('a store of format %i reads the same, and all its open work goes on', async (format) => {
  const fixture = readFixture(new URL(`../stored-format/format-${format}.json`, import.meta.url));
  // A daily tick in the middle of the test would add a run.
  await eventually(() => DAY - ((Date.now() - fixture.tick) % DAY) > 30_000, { timeout: 35_000 });
  const world = createWorld(fixture.settings);
  const { engine } = world;
  await loadKeys(world.redis, world.settings.prefix, fixture);
  // A migration may be refused for as long as the dead worker's leases stand.
  await eventually(() => engine.start());

  const { differences } = await compareReads(engine, fixture.reads);
  expect(differences).toEqual([]);
  await expectListsToBeIndexed(engine);

  const calls: ToolCall[] = [];
  const onCall = (call: ToolCall) => calls.push(call);
  const { messages: alerts, options } = await startAlertReceiver();
  const config = configFor({ library: { ...runtime, z }, soon: fixture.soon, isRecording: false, onCall });
  await world.startWorker(config, options);
  expect(await finishStories({ engine, recording: fixture, calls, alerts, patience: 30_000 })).toEqual([]);
});

test.each([
  ['a newer format', { format: 4 }, {}, 'upgrade Tickwright'],
  ['a format that no release wrote', { format: 1 }, {}, 'use an empty Redis'],
  ['another number of partitions', { format: 2 }, { partitions: 2 }, 'TICKWRIGHT_PARTITIONS'],
])('a store with %s is refused by the engine and the worker', async (_name, meta, settings, message) => {
  const world = createWorld(settings);
  const key = `${world.settings.prefix}:{0}:meta`;
  await world.redis.hset(key, { ...meta, partitions: 1 });
  await expect(world.register(NOOP)).rejects.toThrow(message);
  await expect(world.startWorker(configWith({ noop }))).rejects.toThrow(message);
  expect(await world.redis.hgetall(key)).toEqual({ format: String(meta.format), partitions: '1' });
});
