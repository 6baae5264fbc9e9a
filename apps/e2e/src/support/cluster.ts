import { randomBytes } from 'node:crypto';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { findFreePort, launchRedis } from '@tickwright/local-redis';
import { Redis } from 'ioredis';
import { until } from './until.ts';

const SLOT_RANGES = [
  [0, 5460],
  [5461, 10_922],
  [10_923, 16_383],
] as const;

/** Three primaries on loopback, with the slots that `redis-cli --cluster create` would give them. */
export async function launchCluster(folder: string) {
  const password = randomBytes(24).toString('hex');
  const nodes: Awaited<ReturnType<typeof addNode>>[] = [];

  async function addNode() {
    const bus = await findFreePort();
    const config = `--cluster-enabled yes --cluster-port ${bus} --cluster-node-timeout 2000 --masterauth ${password} --repl-diskless-sync-delay 0`;
    const dir = await mkdtemp(join(folder, 'node-'));
    const server = await launchRedis({ dir, password, args: config.split(' ') });
    const redis = new Redis(server.url).on('error', () => {});
    const id = await redis.cluster('MYID');
    for (const peer of nodes) await redis.call('CLUSTER', 'MEET', '127.0.0.1', peer.port, peer.bus);
    const node = {
      ...server,
      bus: bus as number,
      redis,
      id,
      kill: () => (redis.disconnect(), server.kill()),
    };
    return node;
  }

  for (const [first, last] of SLOT_RANGES) {
    const node = await addNode();
    nodes.push(node);
    await node.redis.call('CLUSTER', 'ADDSLOTSRANGE', first, last);
  }
  const primaries = [...nodes];
  for (const { redis } of primaries)
    await until(async () => (await redis.cluster('INFO')).includes('cluster_state:ok'));

  return {
    url: `redis+cluster://:${password}@${primaries.map(({ port }) => `127.0.0.1:${port}`).join()}`,
    primaries,
    kill: () => Promise.all(nodes.map((node) => node.kill())),

    scriptCalls: () =>
      Promise.all(
        primaries.map(async ({ redis }) =>
          Number(/cmdstat_evalsha:calls=(\d+)/.exec(await redis.info('commandstats'))?.[1] ?? 0),
        ),
      ),

    /** Resolves once it has the primary's data and every primary would vote for it. */
    async addReplica(primary: (typeof nodes)[number]) {
      const replica = await addNode();
      nodes.push(replica);
      await until(() => replica.redis.cluster('REPLICATE', primary.id).then(Boolean, () => false));
      await until(async () => (await primary.redis.info('replication')).includes('state=online'));
      for (const { redis } of primaries)
        await until(async () => String(await redis.cluster('NODES')).includes(`slave ${primary.id}`));
      return replica;
    },
  };
}
