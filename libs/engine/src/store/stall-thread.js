// The thread of stall-watch.ts. It is JavaScript because Node.js loads it as it is, also in a test.
import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort } from 'node:worker_threads';

/** Most workers never stall, so the client is loaded and connected only when one does. */
async function connect({ nodes, options }, report) {
  const { Cluster, Redis } = await import('ioredis');
  const redis = nodes
    ? // A certificate names the host, so ioredis must not replace it with an address.
      new Cluster(nodes, { ...options, dnsLookup: (host, resolved) => resolved(null, host) })
    : new Redis(options);
  return redis.on('error', report);
}

/** @param {import('./stall-watch.ts').Watch} watch */
async function keepWatch(watch) {
  const { pulse, interval, lease, maxStall, keys } = watch;
  let [count, beatAt] = [0, performance.now()];
  let redis;
  const report = (error) => {
    if (redis) parentPort.postMessage({ key: keys[0], error: error.message });
  };
  while (Atomics.load(pulse, 1) === 0) {
    await sleep(interval);
    const latest = Atomics.load(pulse, 0);
    if (latest !== count) [count, beatAt] = [latest, performance.now()];
    const silence = performance.now() - beatAt;
    if (silence >= 2 * interval && silence <= maxStall) {
      redis ??= await connect(watch, report);
      for (const key of keys) redis.set(key, '1', 'PX', lease).catch(report);
    } else {
      redis?.disconnect();
      redis = undefined;
    }
  }
  redis?.disconnect();
}

parentPort.on('message', keepWatch);
