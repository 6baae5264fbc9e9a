import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkerOptions } from '@tickwright/engine';
import { expect } from 'vitest';
import { type World, configWith, eventually, outline } from '../support/index.ts';

const TASKS = 150;
const ROUTINE = [{ tool: 'charge' }, { tool: 'charge' }, { tool: 'charge' }];

/** Two workers, and tasks of three steps that may not be repeated. */
export async function prepareStorm(world: World, options: Partial<WorkerOptions> = {}) {
  const calls: string[] = [];
  let strike: (() => Promise<unknown>) | undefined;
  let striking: Promise<unknown> | undefined;
  const config = configWith({
    charge: {
      async run(_, { taskId, idempotencyKey }) {
        if (calls.push(`${taskId} ${idempotencyKey.split(':').at(-1)}`) === TASKS) striking = strike?.();
        // Slow while the fault is being set off, so that it lands in mid-storm.
        await Promise.race([striking, sleep(100)]);
      },
    },
  });
  await world.startWorker(config, { concurrency: 10, ...options });
  await world.startWorker(config, { concurrency: 10 });
  const tasks = await Promise.all(
    Array.from({ length: TASKS }, (_, index) =>
      eventually(() => world.register(ROUTINE, { key: `k${index}` })),
    ),
  );

  return {
    tasks,
    /** Fires every task, with `fault` a third of the way in, and checks that each step was called exactly once. */
    async survive(fault: () => Promise<unknown>) {
      strike = fault;
      await world.fire(tasks);
      await eventually(() => calls.length >= TASKS * ROUTINE.length, { timeout: 45_000 });
      await striking;
      const histories = await Promise.all(tasks.map((task) => world.settled(task)));
      expect(histories.map(outline)).toEqual(tasks.map(() => ['SUCCESS']));
      const expected = tasks.flatMap(({ id }) => ROUTINE.map((_, step) => `${id} ${step}`));
      expect(calls.toSorted()).toEqual(expected.sort());
    },
  };
}
