import { expect, test } from 'vitest';
import { connectRedis, createWorld, eventually } from '../support/index.ts';
import { SENTINEL_PASSWORD } from '../support/sentinel.ts';
import { startReplicated, startSentinel } from './servers.ts';
import { prepareStorm } from './storm.ts';

// In a requested failover the old primary goes on taking writes, all of which are lost.
test.each(['a crash', 'a request'])(
  'a failover after %s in mid-storm repeats and loses nothing',
  async (cause) => {
    const { primary, replica } = await startReplicated();
    const gone = await startSentinel(primary);
    await gone.kill();
    const sentinel = await startSentinel(primary);
    const url = `redis+sentinel://:${primary.password}@${gone.address},${sentinel.address}/main?sentinelPassword=${SENTINEL_PASSWORD}`;
    const world = createWorld({ url, lease: '15s' });
    const admin = connectRedis(`redis://:${SENTINEL_PASSWORD}@${sentinel.address}`);
    const storm = await prepareStorm(world);

    await storm.survive(async () => {
      await (cause === 'a crash'
        ? primary.kill()
        : eventually(() => admin.call('SENTINEL', 'FAILOVER', 'main')));
      const promoted = connectRedis(replica.url);
      await eventually(async () => (await promoted.info('replication')).includes('role:master'));
    });
    const { engine } = createWorld({ ...world.settings, url: replica.url });
    await eventually(async () => {
      const { items } = await engine.tasks.list({ limit: 1000 });
      expect(items.map(({ lastStatus }) => lastStatus)).toEqual(storm.tasks.map(() => 'SUCCESS'));
    });
  },
);
