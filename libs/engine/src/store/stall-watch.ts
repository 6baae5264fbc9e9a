import { Worker } from 'node:worker_threads';
import { isJsonObject } from '@tickwright/core';
import { type Connection, isCluster, primariesOf } from './connection.ts';
import type { Store } from './store.ts';

// A tool that blocks the event loop also stops the renewal of every other run's lease. A second thread sees the main
// one's pulse stop, and says in Redis that the process is alive. It stops too when the process is frozen or dead.

const CHECKS_PER_LEASE = 15;

/** What stall-thread.js is told once for each store. */
export interface Watch {
  /** The main thread counts up in the first element, and sets the second when the watch is over. */
  pulse: Int32Array;
  interval: number;
  lease: number;
  maxStall: number;
  keys: string[];
  /** Only for a Cluster. */
  nodes?: { host?: string; port?: number }[];
  options: object;
}

/** One serves the whole process. */
let thread: Worker | undefined;

/** A thread can be sent data, but no functions or native objects. */
function dataOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(dataOf);
  if (value instanceof Uint8Array || Object(value) !== value) return value;
  if (!isJsonObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return undefined;
  const entries = Object.entries(value).map(([name, each]) => [name, dataOf(each)]);
  return Object.fromEntries(entries.filter(([, each]) => each !== undefined));
}

function addressOf(redis: Connection): Pick<Watch, 'nodes' | 'options'> {
  if (!isCluster(redis)) return { options: dataOf({ ...redis.options }) as object };
  const { redisOptions, natMap } = redis.options;
  const nodes = primariesOf(redis).map(({ options: { host, port } }) => ({ host, port }));
  return { nodes, options: dataOf({ redisOptions, natMap }) as object };
}

function startThread(): Worker {
  const started = new Worker(new URL('./stall-thread.js', import.meta.url), { execArgv: [] });
  return started.setMaxListeners(Infinity).on('error', () => (thread = undefined));
}

/** Keeps `keys` set while the event loop is blocked, for `maxStall` at most. Returns the way to stop. */
export function watchForStalls(store: Store, redis: Connection, keys: string[]): () => void {
  const { lease, maxStall } = store.settings;
  const [pulse, interval] = [new Int32Array(new SharedArrayBuffer(8)), lease / CHECKS_PER_LEASE];
  const report = (error: unknown): void =>
    store.reportTrouble('leases cannot be kept while the event loop is blocked', error);
  const hear = ({ key, error }: { key: string; error: string }): void => {
    if (key === keys[0]) report(new Error(error));
  };
  let watcher: Worker;
  try {
    watcher = (thread ??= startThread()).on('error', report).on('message', hear);
  } catch (error) {
    // Node's permission model may forbid threads.
    report(error);
    return () => undefined;
  }
  watcher.unref();
  watcher.postMessage({ pulse, interval, lease, maxStall, keys, ...addressOf(redis) } satisfies Watch);
  const beating = setInterval(() => Atomics.add(pulse, 0, 1), interval / 2).unref();
  return () => {
    clearInterval(beating);
    Atomics.store(pulse, 1, 1);
    watcher.off('error', report).off('message', hear);
  };
}
