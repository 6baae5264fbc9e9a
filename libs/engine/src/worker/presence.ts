import { hostname } from 'node:os';
import { type RuntimeInfo, type WorkerInfo, toInstant } from '@tickwright/core';
import { type Runtime, oneAtATime } from '@tickwright/runtime';
import { heartbeat, leaveFleet, publishRoutines } from '@tickwright/state';
import { noticeLoss } from '../store/open-store.ts';
import { digestOf } from '../store/store.ts';
import type { WorkerContext } from './worker-context.ts';

type Load = Pick<WorkerInfo, 'pools' | 'concurrency' | 'running'>;

/** A worker's entry among the live ones, and its runtimes' entries in the catalogue. It beats at once when their tools change. */
export class Presence {
  readonly #worker: WorkerContext;
  readonly #load: () => Load;
  readonly #since: number;
  readonly #digests = new WeakMap<RuntimeInfo, string>();
  #announcing: Promise<void> | undefined;
  #isStopped = false;
  #hasLeft = false;

  constructor(worker: WorkerContext, load: () => Load) {
    this.#worker = worker;
    this.#load = load;
    this.#since = worker.store.now();
    for (const runtime of worker.runtimes.all) {
      runtime.onChange(() => {
        if (this.#isStopped) return;
        this.announce().catch((error: unknown) =>
          worker.store.reportTrouble('the catalogue could not be told of a change', error),
        );
      });
    }
  }

  /** They go in turn, so that an older list of tools never lands after a newer one. */
  readonly announce = oneAtATime(async () => {
    const partial = this.#worker.runtimes.all.filter(({ isPartial }) => isPartial);
    await Promise.all(partial.map((runtime) => this.#recallTools(runtime)));
    if (!this.#hasLeft) await (this.#announcing = this.#beat());
  });

  /** It stays listed while its calls end, so that nobody takes it for gone, but publishes nothing more. */
  stop(): void {
    this.#isStopped = true;
  }

  async leave(): Promise<void> {
    this.#hasLeft = true;
    // A heartbeat that is on its way would put the entry back.
    await Promise.allSettled([this.#announcing]);
    await this.#worker.store.commit(leaveFleet, 0, this.#worker.id);
  }

  async #recallTools(runtime: Runtime): Promise<void> {
    const known = await this.#worker.catalogue.find(runtime.info.id);
    if (known) for (const source of runtime.sources.values()) source.recall(known.tools);
  }

  async #beat(): Promise<void> {
    const { id, store } = this.#worker;
    await noticeLoss(store, 0);
    const offered = this.#isStopped ? [] : this.#worker.runtimes.all;
    const runtimes = offered.map(({ info, isPartial }) => ({
      id: info.id,
      isPartial,
      digest: this.#digestOf(info),
      info,
    }));
    const info: WorkerInfo = {
      id,
      host: hostname(),
      pid: process.pid,
      ...this.#load(),
      stopping: this.#isStopped || undefined,
      runtimes: this.#worker.runtimes.all.map(({ info: { id, version, routines }, fingerprint }) => ({
        id,
        version,
        fingerprint,
        routines: routines?.map(({ name }) => name),
      })),
      clockSkewMs: store.clockSkew,
      startedAt: toInstant(this.#since),
      lastSeenAt: toInstant(store.now()),
    };
    const { at, published } = await store.commit(heartbeat, 0, { info, since: this.#since, runtimes });
    await Promise.all(
      this.#worker.runtimes.all.flatMap((runtime) => {
        const entry = published.find((each) => each.id === runtime.config.id);
        return entry ? this.#publishRoutines(runtime, at, entry.kept) : [];
      }),
    );
  }

  async #publishRoutines({ config, routines }: Runtime, at: number, kept: string[]): Promise<void> {
    const { store } = this.#worker;
    const publication = {
      runtime: config.id,
      at,
      kept,
      routines: [...routines.values()].map(({ info: { name, version }, body }) => ({ name, version, body })),
    };
    await Promise.all(
      store.allPartitions().map((partition) => store.commit(publishRoutines, partition, publication)),
    );
  }

  #digestOf(runtime: RuntimeInfo): string {
    const digest = this.#digests.get(runtime) ?? digestOf(JSON.stringify(runtime));
    this.#digests.set(runtime, digest);
    return digest;
  }
}
