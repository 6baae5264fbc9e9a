import { randomBytes } from 'node:crypto';
import { type Settings, type SettingsInput, TickwrightError, resolveSettings } from '@tickwright/core';
import { type Logger, pino } from 'pino';
import { type Effect, Queues } from '../delivery/queues.ts';
import {
  type Connect,
  type Connection,
  type RedisSource,
  type Temper,
  connector,
  requireReady,
} from './connection.ts';
import { GroupCommit } from './group-commit.ts';
import { isId, partitionOfId, partitionOfName } from './ids.ts';
import { type PartitionKeys, keysOf } from './keys.ts';
import { openStore } from './open-store.ts';
import { headlineOf, rootOf } from './outage.ts';
import { RedisClock } from './redis-clock.ts';
import { ScriptCalls } from './script-calls.ts';
import type { Script } from './script.ts';
import { type ReportTrouble, troubleLog } from './trouble-log.ts';

export interface StoreOptions {
  redis: RedisSource;
  settings?: SettingsInput;
  logger?: Logger;
}

/** Added to a script's item, it makes a caller's repeat of the request get the first result. */
export interface Idempotency {
  key: string;
  fingerprint: string;
  /** Which of the writes of one request this is. */
  part?: number;
  /** How long it holds, in milliseconds. Default: the `idempotencyWindow` setting. */
  window?: number;
}

interface Reply<Result> {
  results: (Result | Error)[];
  effects: Effect[];
}

const CLOCK_TRUSTED_FOR = 10_000;

/** The way to Redis: scripts, grouped reads, Redis's clock and the partitions. */
export class Store {
  readonly settings: Settings;
  readonly log: Logger;
  readonly reportTrouble: ReportTrouble;
  readonly redis: Connection;
  readonly queues: Queues;
  /** Opens a connection of the caller's own, for blocking reads and subscriptions. The caller disconnects it. */
  readonly connect: Connect;
  readonly clock = new RedisClock();
  partitions = 1;
  /** When each partition was made, as this process knows it. A later time in Redis means that its data was lost. */
  readonly createdAt: number[] = [];

  readonly #calls: ScriptCalls;
  readonly #keys: PartitionKeys[] = [];
  readonly #groups = new Map<string, GroupCommit<unknown>[]>();
  readonly #reads: GroupCommit<string | null>[] = [];
  readonly #hashReads = new Map<string, GroupCommit<string | null>>();
  readonly #followUps = new Set<Promise<void>>();
  readonly #nonce = randomBytes(9).toString('base64url');
  #serial = 0;
  #opening: Promise<void> | undefined;
  #isOpen = false;

  constructor(options: StoreOptions, temper: Temper) {
    this.settings = resolveSettings(options.settings);
    this.log = options.logger ?? pino({ level: process.env.LOG_LEVEL ?? 'info' });
    this.reportTrouble = troubleLog(this.log);
    this.connect = connector(options.redis, this.settings, (error) => {
      this.reportTrouble(headlineOf(error), rootOf(error));
    });
    this.redis = this.connect(temper);
    this.#calls = new ScriptCalls(this, temper);
    this.queues = new Queues(this);
  }

  /** Checks the server and the store once, and afterwards only that Redis is there and its clock known. */
  async ready(): Promise<void> {
    if (this.redis.status !== 'ready') await requireReady(this.redis);
    if (!this.#isOpen) await (this.#opening ??= this.#open().finally(() => (this.#opening = undefined)));
    else if (this.clock.age > CLOCK_TRUSTED_FOR) await this.readClock();
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  async #open(): Promise<void> {
    await openStore(this);
    this.#isOpen = true;
  }

  /** For work that its caller does not wait for, but that a close must not cut short. */
  followUp(work: Promise<void>, trouble: string): void {
    const done = work
      .catch((error: unknown) => this.reportTrouble(trouble, error))
      .finally(() => this.#followUps.delete(done));
    this.#followUps.add(done);
  }

  async endOfFollowUps(): Promise<void> {
    // Also meets those that are added meanwhile.
    for (const done of this.#followUps) await done;
  }

  async close(): Promise<void> {
    this.#calls.close();
    await this.queues.close();
    this.redis.disconnect();
  }

  now(): number {
    return this.clock.now();
  }

  async readClock(): Promise<number> {
    const askedAt = performance.now();
    const [seconds, micros] = await this.redis.time();
    const now = Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
    this.clock.hear(now, askedAt);
    return now;
  }

  keys(partition: number): PartitionKeys {
    return (this.#keys[partition] ??= keysOf(this.settings.prefix, partition, this.partitions));
  }

  allPartitions(): number[] {
    return Array.from({ length: this.partitions }, (_, partition) => partition);
  }

  partitionFor(name: string): number {
    return partitionOfName(name, this.partitions);
  }

  /** Whether a caller's text could name a record of this kind here. */
  holds(kind: string, id: string): boolean {
    return isId(kind, id) && partitionOfId(id) < this.partitions;
  }

  /** Unique across every process. */
  newToken(): string {
    return this.#nonce + (this.#serial++).toString(36);
  }

  /** GET, grouped with the other reads of this turn. */
  get(partition: number, key: string): Promise<string | null> {
    return (this.#reads[partition] ??= new GroupCommit((keys) => this.redis.mget(keys))).add(key);
  }

  /** HGET, grouped in the same way, for the few hashes that a partition has one of. `groupName` keeps readers apart. */
  hget(key: string, field: string, groupName = key): Promise<string | null> {
    let group = this.#hashReads.get(groupName);
    if (!group)
      this.#hashReads.set(groupName, (group = new GroupCommit((fields) => this.redis.hmget(key, ...fields))));
    return group.add(field);
  }

  /** Runs a script for one item, grouped with the other calls of this turn, then adds the jobs that it asked for. */
  run<Item, Result>(
    script: Script<Item, Result>,
    partition: number,
    item: Item & { once?: Idempotency },
  ): Promise<Result> {
    let groups = this.#groups.get(script.name);
    if (!groups) this.#groups.set(script.name, (groups = []));
    groups[partition] ??= new GroupCommit<unknown>(async (items) => {
      const { results, effects } = await this.send(script, partition, items);
      if (effects.length > 0) await this.queues.apply(partition, effects);
      return results;
    });
    return groups[partition].add(JSON.stringify(item)) as Promise<Result>;
  }

  /** One call to a script, with items already as JSON. The caller applies the effects. */
  async send<Item, Result>(
    script: Script<Item, Result>,
    partition: number,
    items: string[],
  ): Promise<Reply<Result>> {
    const text = await this.#calls.call(script, partition, items);
    const reply = JSON.parse(text) as { results: unknown[]; effects?: Effect[] };
    return {
      results: reply.results.map((result) => resultOrError(script.name, result) as Result | Error),
      effects: reply.effects ?? [],
    };
  }
}

function resultOrError(script: string, result: unknown): unknown {
  const failure = (result as { scriptFailure?: string } | null)?.scriptFailure;
  if (failure === undefined) return result;
  if (failure !== 'idempotency_mismatch') return new Error(`script ${script} failed: ${failure}`);
  const message = 'was already used for a different request; send a new one';
  return TickwrightError.fromFaults('invalid_request', [{ field: 'Idempotency-Key', message }]);
}
