import {
  type Caller,
  DEFAULT_POOL,
  type RuntimeInfo,
  type WorkerInfo,
  fieldError,
  quote,
  splitRuntimeId,
  suggest,
} from '@tickwright/core';
import { type Pools, loadPublisher, loadServingWorkers } from '@tickwright/state';
import type { Store } from '../store/store.ts';

export function listsRuntime({ runtimes }: Pick<Caller, 'runtimes'>, base: string): boolean {
  return !runtimes || runtimes.some((listed) => splitRuntimeId(listed).base === base);
}

export function listWorkers(store: Store): Promise<WorkerInfo[]> {
  return store.view(0, loadServingWorkers);
}

/** The runtimes that workers have published. It outlives them, so tasks can be registered while the fleet is down. */
export class Catalogue {
  readonly #store: Store;
  readonly #parsed = new Map<string, { digest: string; info: RuntimeInfo }>();
  readonly #reading = new Map<string, Promise<RuntimeInfo | undefined>>();

  constructor(store: Store) {
    this.#store = store;
  }

  async list(): Promise<RuntimeInfo[]> {
    const entries = await this.#store.view(0, (reader) => [...reader.fields(reader.keys.runtimes).values()]);
    return entries
      .map((json) => JSON.parse(json) as RuntimeInfo)
      .sort((a, b) => a.id.localeCompare(b.id, 'en'));
  }

  async pools(): Promise<string[]> {
    return [...new Set([DEFAULT_POOL, ...(await this.list()).map(({ pool }) => pool)])];
  }

  /** It parses only the entries that have changed. */
  async poolsByRuntime(): Promise<Pools> {
    const ids = await this.#store.view(0, (reader) => [...reader.fields(reader.keys.publishers).keys()]);
    const runtimes = await Promise.all(ids.sort().map((id) => this.find(id)));
    return Object.fromEntries(runtimes.flatMap((info) => (info ? [[info.id, info.pool]] : [])));
  }

  /** Concurrent look-ups, such as those of one batch, share a read. */
  find(runtimeId: string): Promise<RuntimeInfo | undefined> {
    const { base } = splitRuntimeId(runtimeId);
    let reading = this.#reading.get(base);
    if (!reading) {
      reading = this.#read(base).finally(() => this.#reading.delete(base));
      this.#reading.set(base, reading);
    }
    return reading;
  }

  async require(runtimeId: string, caller: Caller): Promise<RuntimeInfo> {
    const info = await this.find(runtimeId);
    if (info) return info;
    const known = (await this.list()).map(({ id }) => id).filter((id) => listsRuntime(caller, id));
    const fix = known.length > 0 ? suggest(runtimeId, known) : 'start a worker whose config has it';
    throw fieldError('unknown_runtime', 'runtime', `no worker has published ${quote(runtimeId)}; ${fix}`);
  }

  async #read(id: string): Promise<RuntimeInfo | undefined> {
    const parsed = this.#parsed.get(id);
    const { digest, json } = await this.#store.view(0, (reader) => {
      const publisher = loadPublisher(reader, id);
      // An entry can be large, so it is read only when it has changed.
      const isNew = publisher && publisher.digest !== parsed?.digest;
      return { digest: publisher?.digest, json: isNew ? reader.field(reader.keys.runtimes, id) : undefined };
    });
    if (digest === undefined) return undefined;
    if (json === undefined) return parsed?.info;
    const info = JSON.parse(json) as RuntimeInfo;
    this.#parsed.set(id, { digest, info });
    return info;
  }
}
