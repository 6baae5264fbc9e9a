import { randomBytes } from 'node:crypto';
import { TickwrightError } from '@tickwright/core';
import {
  type Commit,
  NONCE_LENGTH,
  type Read,
  type ReadResult,
  type StreamEntry,
  stallKeyOf,
} from '@tickwright/state';
import { BullQueues } from '../queues/bull-queues.ts';
import {
  type Connect,
  type Connection,
  type RedisSource,
  SHORTEST_SILENCE,
  connector,
  isCluster,
  primariesOf,
  requireReady,
} from './connection.ts';
import { checkServers, openStore } from './open-store.ts';
import { headlineOf, isRefusedCommand, rootOf } from './outage.ts';
import { RedisClock } from './redis-clock.ts';
import { Scripts } from './scripts.ts';
import { watchForStalls } from './stall-watch.ts';
import { type ChannelListener, type RetryMode, type ServerInfo, Store, type StoreSettings } from './store.ts';
import { REAL_TIMERS, sleep } from './timers.ts';

export interface StoreOptions extends StoreSettings {
  redis: RedisSource;
}

const CLOCK_TRUSTED_FOR = 10_000;
const BLOCK_FOR = SHORTEST_SILENCE / 2;
const RETRY_AFTER = 250;

export class RedisStore extends Store {
  readonly redis: Connection;
  readonly queues: BullQueues;
  /** Opens a connection of the caller's own, for blocking reads and subscriptions. The caller disconnects it. */
  readonly #connect: Connect;
  readonly #clock = new RedisClock();
  readonly #scripts: Scripts;
  #opening: Promise<void> | undefined;
  #isOpen = false;

  constructor(options: StoreOptions, retryMode: RetryMode) {
    super(
      options,
      retryMode,
      REAL_TIMERS,
      randomBytes(NONCE_LENGTH).toString('base64url').slice(0, NONCE_LENGTH),
    );
    this.#connect = connector(options.redis, this.settings, (error) => {
      this.reportTrouble(headlineOf(error), rootOf(error));
    });
    this.redis = this.#connect(retryMode);
    this.#scripts = new Scripts(this, this.redis, this.#connect, this.#clock);
    this.queues = new BullQueues(this, this.redis);
  }

  async ready(): Promise<void> {
    if (!this.isConnected) await requireReady(this.redis);
    if (!this.#isOpen) await (this.#opening ??= this.#open().finally(() => (this.#opening = undefined)));
    else if (this.#clock.age > CLOCK_TRUSTED_FOR) await this.readClock();
  }

  async #open(): Promise<void> {
    await checkServers(this);
    await openStore(this);
    if (this.partitions < primariesOf(this.redis).length) {
      const message =
        'some primaries hold no partition; set TICKWRIGHT_PARTITIONS before a store is first used';
      this.log.warn({ partitions: this.partitions, primaries: primariesOf(this.redis).length }, message);
    }
    this.#isOpen = true;
  }

  get isConnected(): boolean {
    return this.redis.status === 'ready';
  }

  async close(): Promise<void> {
    this.#scripts.close();
    await this.queues.close();
    this.redis.disconnect();
  }

  now(): number {
    return this.#clock.now();
  }

  get clockSkew(): number {
    return this.#clock.skew;
  }

  /** Reads INFO rather than CONFIG, which hosted services often forbid. */
  async readServers(): Promise<ServerInfo[]> {
    const infos = await Promise.all(primariesOf(this.redis).map((primary) => primary.info())).catch(
      (error: unknown) => {
        if (!isRefusedCommand(error)) throw error;
        const message =
          'this Redis refuses INFO, which shows its version and eviction policy; allow the command for this user';
        throw new TickwrightError('conflict', message);
      },
    );
    const servers = infos.map(
      (info): ServerInfo =>
        (field) =>
          new RegExp(`^${field}:(\\S+)`, 'm').exec(info)?.[1],
    );
    const mode = servers[0]?.('redis_mode') ?? servers[0]?.('server_mode');
    if (mode === 'sentinel' || (mode === 'cluster' && !isCluster(this.redis)))
      throw new TickwrightError(
        'conflict',
        `this Redis runs in ${mode} mode, so its URL must start with redis+${mode}://`,
      );
    return servers;
  }

  protected read(partition: number, read: Read): Promise<ReadResult> {
    return this.#scripts.read(partition, read);
  }

  protected send(partition: number, commit: Commit, admitsWork: boolean): Promise<boolean> {
    return this.#scripts.commit(partition, commit, admitsWork);
  }

  async readActivity(partition: number, from: string, count: number): Promise<StreamEntry[]> {
    const rows = await this.redis.xrange(this.keys(partition).activity, from, '+', 'COUNT', count);
    return rows.map(([id, [, text = '']]) => ({ id, text }));
  }

  async newestActivity(partition: number, upTo = '+', redis = this.redis): Promise<string | undefined> {
    const [entry] = await redis.xrevrange(this.keys(partition).activity, upTo, '-', 'COUNT', 1);
    return entry?.[0];
  }

  watchActivity(partition: number, wake: () => void): () => void {
    const connection = this.#connect('patient');
    let isStopped = false;
    const listen = async (): Promise<void> => {
      while (!isStopped) {
        try {
          const head = (await this.newestActivity(partition, '+', connection)) ?? '0-0';
          wake();
          await connection.xread(
            'COUNT',
            1,
            'BLOCK',
            BLOCK_FOR,
            'STREAMS',
            this.keys(partition).activity,
            head,
          );
        } catch (error) {
          if (isStopped) return;
          this.reportTrouble('Waiting for activity failed', error);
          await sleep(this.timers, RETRY_AFTER);
        }
      }
    };
    void listen();
    return () => {
      isStopped = true;
      connection.disconnect();
    };
  }

  override watchForStalls(): () => void {
    const keys = this.allPartitions().map((partition) => stallKeyOf(this.keys(partition), this.newToken()));
    return watchForStalls(this, this.redis, keys);
  }

  async listen(
    channels: string[],
    hear: (channel: string, message: string) => void,
  ): Promise<ChannelListener> {
    const connection = this.#connect('patient').on('message', hear);
    await connection.subscribe(...channels).catch((error: unknown) => {
      this.reportTrouble('cancellations cannot be heard at once, only at the next write or renewal', error);
    });
    return { check: () => connection.ping(), close: () => connection.disconnect() };
  }
}
