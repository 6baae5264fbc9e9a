import { expect, test } from 'vitest';
import { RUNTIME, createWorld, outline } from '../support/index.ts';

test("a pool's tasks wait for its workers, and run on no others", async () => {
  const world = createWorld({ partitions: 3 });
  const calls = [];
  const startFor = (pool) => {
    const tools = { work: { run: ({ wanted }) => void calls.push(`${wanted} on ${pool}`) } };
    const runtimes = [
      { id: RUNTIME, tools },
      { id: 'agent:render', pool: 'gpu', tools },
    ];
    return world.startWorker({ runtimes }, { pools: [pool] });
  };
  const register = (runtime, wanted) =>
    Promise.all(
      [1, 2, 3, 4].map((n) =>
        world.register([{ tool: 'work', params: { wanted } }], { runtime, key: wanted + n }),
      ),
    );
  await startFor('default');
  const [plain, heavy] = [await register(RUNTIME, 'default'), await register('agent:render', 'gpu')];
  await world.fire([...heavy, ...plain]);
  await Promise.all(plain.map((task) => world.settled(task)));
  expect(calls).toEqual(Array(4).fill('default on default'));

  await startFor('gpu');
  for (const task of heavy) expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
  expect(calls.slice(4)).toEqual(Array(4).fill('gpu on gpu'));
});
