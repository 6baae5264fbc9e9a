import { expect, test } from 'vitest';
import { createWorld, eventually, readAll, spawnWorker } from '../support/index.ts';

const config = new URL('../../../../examples/shared-digest/tickwright.config.ts', import.meta.url);
const USERS = 1000;

test(
  "one deploy changes 1,000 users' routine, and waiting runs finish on the old steps",
  { timeout: 180_000 },
  async () => {
    const world = createWorld({ lease: '30s' });
    const { engine } = world;
    const deploy = (RELEASE) =>
      spawnWorker({ ...world.process, env: { ...world.process.env, RELEASE }, config });
    const runsOnceAll = (status, count) =>
      eventually(
        async () => {
          const runs = await readAll((page) => engine.runs.list({ ...page, status }));
          return runs.length === count && runs;
        },
        { timeout: 60_000 },
      );
    const versions = async () =>
      (await Promise.all(world.bases.map((base) => world.redis.hlen(`${base}routine-holders`)))).at(0);

    const old = await deploy('1');
    const tasks = await world.registerMany(
      Array.from({ length: USERS }, (_, index) => ({
        name: 'Digest',
        owner: `user:${index}`,
        runtime: 'agent:digest',
        schedule: { cron: world.cron },
        routine: 'digest',
        input: { name: `reader ${index}` },
      })),
    );
    await world.fire(tasks);
    await runsOnceAll('WAITING', USERS);

    await deploy('2');
    await old.stop();
    expect(await versions()).toBe(2);
    await engine.events.send({ eventType: 'news.ready', eventKey: 'today', broadcast: true });
    await runsOnceAll('SUCCESS', USERS);
    expect(await versions()).toBe(1);

    for (let first = 0; first < USERS; first += 100)
      await Promise.all(tasks.slice(first, first + 100).map(({ id }) => engine.tasks.run(id)));
    const outputs = (await runsOnceAll('SUCCESS', 2 * USERS)).map(({ output }) => output);
    const expected = tasks.flatMap(({ owner, input: { name } }) => [
      `To ${owner}: Hello ${name}`,
      `To ${owner}: Good morning ${name}, here are 24 hours of news`,
    ]);
    expect(outputs.sort()).toEqual(expected.sort());
  },
);
