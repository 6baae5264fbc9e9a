import {
  type Commit,
  Keyspace,
  type Read,
  type ReadResult,
  type StreamEntry,
  isBefore,
  membersKey,
} from '@tickwright/state';
import { MemoryBroker } from '../queues/memory-queues.ts';
import type { Queues } from '../queues/queues.ts';
import { openStore } from './open-store.ts';
import { type ChannelListener, type RetryMode, type ServerInfo, Store, type StoreSettings } from './store.ts';
import type { Timers } from './timers.ts';

/** What stands in for the Redis server: the records, the channels and the queues. Several processes may share one. */
export class MemoryServer {
  readonly keyspace: Keyspace;
  readonly broker: MemoryBroker;
  readonly now: () => number;
  readonly listeners = new Set<(channel: string, message: string) => void>();

  constructor(now: () => number, timers: Timers) {
    this.now = now;
    this.broker = new MemoryBroker(now, timers);
    this.keyspace = new Keyspace(now, (channel, message) => {
      timers.afterThisTurn(() => this.listeners.forEach((hear) => hear(channel, message)));
    });
  }
}

/** The production rules with no Redis, for the test kit and the simulation. */
export class MemoryStore extends Store {
  readonly server: MemoryServer;
  readonly queues: Queues;
  readonly isConnected = true;
  readonly clockSkew = 0;
  #opening: Promise<void> | undefined;

  constructor(
    server: MemoryServer,
    options: StoreSettings,
    retryMode: RetryMode,
    timers: Timers,
    nonce: string,
  ) {
    super(options, retryMode, timers, nonce);
    this.server = server;
    this.queues = server.broker.connect(this.settings, ({ partition, pool }, timetable) => {
      const commands = [['ZCARD', membersKey(this.keys(partition), pool, timetable)]];
      return server.keyspace.read({ commands, ids: 0 }).replies[0] !== 0;
    });
  }

  ready(): Promise<void> {
    return (this.#opening ??= openStore(this));
  }

  async close(): Promise<void> {}

  now(): number {
    return this.server.now();
  }

  async readServers(): Promise<ServerInfo[]> {
    return [];
  }

  protected async read(_partition: number, read: Read): Promise<ReadResult> {
    return this.server.keyspace.read(read);
  }

  protected async send(_partition: number, commit: Commit): Promise<boolean> {
    return this.server.keyspace.commit(commit);
  }

  async readActivity(partition: number, from: string, count: number): Promise<StreamEntry[]> {
    const entries = this.server.keyspace.stream(this.keys(partition).activity);
    const first = entries.findLastIndex(({ id }) => isBefore(id, from)) + 1;
    return entries.slice(first, first + count);
  }

  async newestActivity(partition: number, upTo?: string): Promise<string | undefined> {
    return this.server.keyspace
      .stream(this.keys(partition).activity)
      .findLast(({ id }) => upTo === undefined || !isBefore(upTo, id))?.id;
  }

  watchActivity(partition: number, wake: () => void): () => void {
    return this.#listen([this.keys(partition).activity], wake);
  }

  async listen(
    channels: string[],
    hear: (channel: string, message: string) => void,
  ): Promise<ChannelListener> {
    return { check: async () => undefined, close: this.#listen(channels, hear) };
  }

  #listen(channels: string[], hear: (channel: string, message: string) => void): () => void {
    const listener = (channel: string, message: string): void => {
      if (channels.includes(channel)) hear(channel, message);
    };
    this.server.listeners.add(listener);
    return () => void this.server.listeners.delete(listener);
  }
}
