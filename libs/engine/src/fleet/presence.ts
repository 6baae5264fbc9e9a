import { hostname } from 'node:os';
import { type RuntimeInfo, type WorkerInfo, toInstant } from '@tickwright/core';
import type { Runtime } from '@tickwright/runtime';
import { digestOf } from '../store/ids.ts';
import { noticeLoss } from '../store/open-store.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

interface Heartbeat {
  id: string;
  since: number;
  info: string;
  runtimes: { id: string; digest: string; isPartial: boolean; info?: string }[];
}

export type Load = Pick<WorkerInfo, 'pools' | 'concurrency' | 'running'>;

const heartbeatScript = defineScript<Heartbeat, { wanted?: string[] }>('heartbeat');

export async function listWorkers(store: Store): Promise<WorkerInfo[]> {
  const entries = await store.redis.hvals(store.keys(0).workers);
  return entries
    .filter((entry) => parseInt(entry) > store.now())
    .map((entry) => JSON.parse(entry.slice(entry.indexOf(' ') + 1)) as WorkerInfo)
    .sort((a, b) => a.startedAt.localeCompare(b.startedAt, 'en'));
}

/** A worker's entry among the live ones, and its runtimes' entries in the catalogue. */
export class Presence {
  readonly id: string;
  readonly #store: Store;
  readonly #since: number;
  readonly #digests = new WeakMap<RuntimeInfo, string>();
  #announcing: Promise<void> | undefined;

  constructor(store: Store) {
    this.#store = store;
    this.#since = store.now();
    this.id = `worker_${store.newToken()}`;
  }

  announce(runtimes: readonly Runtime[], load: Load): Promise<void> {
    return (this.#announcing = this.#announce(runtimes, load));
  }

  async #announce(runtimes: readonly Runtime[], load: Load): Promise<void> {
    const store = this.#store;
    await noticeLoss(store, 0);
    const info: WorkerInfo = {
      id: this.id,
      host: hostname(),
      pid: process.pid,
      ...load,
      runtimes: runtimes.map(({ info: { id, version } }) => ({ id, version })),
      clockSkewMs: store.clock.skew,
      startedAt: toInstant(this.#since),
      lastSeenAt: toInstant(store.now()),
    };
    // A catalogue entry can be large, so it is sent only when Redis asks for it.
    const beat = (wanted: string[]): Promise<{ wanted?: string[] }> =>
      store.run(heartbeatScript, 0, {
        id: this.id,
        since: this.#since,
        info: JSON.stringify(info),
        runtimes: runtimes.map(({ info: runtime, isPartial }) => ({
          id: runtime.id,
          isPartial,
          digest: this.#digestOf(runtime),
          info: wanted.includes(runtime.id) ? JSON.stringify(runtime) : undefined,
        })),
      });
    const { wanted } = await beat([]);
    if (wanted) await beat(wanted);
  }

  async leave(): Promise<void> {
    // A heartbeat that is on its way would put the entry back.
    await Promise.allSettled([this.#announcing]);
    await this.#store.redis.hdel(this.#store.keys(0).workers, this.id);
  }

  #digestOf(runtime: RuntimeInfo): string {
    const digest = this.#digests.get(runtime) ?? digestOf(JSON.stringify(runtime));
    this.#digests.set(runtime, digest);
    return digest;
  }
}
