import { createHash } from 'node:crypto';
import { type Settings, type SettingsInput, resolveSettings } from '@tickwright/core';
import {
  type Commit,
  type PartitionKeys,
  type Read,
  type ReadResult,
  type Reader,
  type StreamEntry,
  type Transition,
  isId,
  partitionOfId,
} from '@tickwright/state';
import { type Logger, pino } from 'pino';
import type { Lane, Queues } from '../queues/queues.ts';
import { type CommitOptions, GroupCommit, GroupRead, type Link } from './group-commit.ts';
import { keysOf } from './hash-tag.ts';
import { RoomMaker } from './make-room.ts';
import { TimeShare } from './time-share.ts';
import type { Timers } from './timers.ts';
import { type ReportTrouble, troubleLog } from './trouble-log.ts';

export interface StoreSettings {
  settings?: SettingsInput;
  logger?: Logger;
}

/** A caller is waiting for a `prompt` store, so it gives up. A `patient` one waits out an outage. */
export type RetryMode = 'prompt' | 'patient';

/** Reads one field of a primary's INFO. */
export type ServerInfo = (field: string) => string | undefined;

export interface ChannelListener {
  /** A listener sends nothing by itself, so without this it would not notice a silent connection. */
  check(): Promise<unknown>;
  close(): void;
}

const PROMPT_TRIES = 50;

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 22);
}

/** One process's way to the records and the queues, be they in Redis or in memory. */
export abstract class Store {
  readonly settings: Settings;
  readonly log: Logger;
  readonly reportTrouble: ReportTrouble;
  readonly retryMode: RetryMode;
  readonly timers: Timers;
  readonly timeShare: TimeShare;
  abstract readonly queues: Queues;
  partitions = 1;
  /** When each partition was made, as this process knows it. A later time in the store means that its data was lost. */
  readonly createdAt: number[] = [];
  /** How many commits this process has sent, and how many of those met a conflict. */
  readonly commits = { sent: 0, conflicts: 0 };
  readonly room = new RoomMaker(this);

  readonly #keys: PartitionKeys[] = [];
  readonly #groups: { commits: GroupCommit; reads: GroupRead }[] = [];
  readonly #followUps = new Set<Promise<void>>();
  readonly #nonce: string;
  #serial = 0;

  /** `nonce` is unique to this process. */
  constructor(options: StoreSettings, retryMode: RetryMode, timers: Timers, nonce: string) {
    this.settings = resolveSettings(options.settings);
    this.log = options.logger ?? pino({ level: process.env.LOG_LEVEL ?? 'info' });
    this.reportTrouble = troubleLog(this.log);
    this.retryMode = retryMode;
    this.timers = timers;
    this.timeShare = new TimeShare(timers);
    this.#nonce = nonce;
  }

  /** Checks the store once, and afterwards only that it can be reached. */
  abstract ready(): Promise<void>;
  abstract get isConnected(): boolean;
  abstract close(): Promise<void>;

  /** The store's time. It errs early, so nothing that it calls due is still to come. */
  abstract now(): number;
  /** This host's clock minus the store's. */
  abstract get clockSkew(): number;
  abstract readServers(): Promise<ServerInfo[]>;

  protected abstract read(partition: number, read: Read): Promise<ReadResult>;
  /** Resolves to whether all that it expects held. */
  protected abstract send(partition: number, commit: Commit, admitsWork: boolean): Promise<boolean>;

  /** Entries of the activity stream, from this one on. */
  abstract readActivity(partition: number, from: string, count: number): Promise<StreamEntry[]>;
  /** The id of the newest entry that is not after `upTo`. */
  abstract newestActivity(partition: number, upTo?: string): Promise<string | undefined>;
  /** Calls `wake` whenever there may be a new entry. Returns the way to stop. */
  abstract watchActivity(partition: number, wake: () => void): () => void;
  abstract listen(
    channels: string[],
    hear: (channel: string, message: string) => void,
  ): Promise<ChannelListener>;

  /** Keeps this process's leases while its event loop is blocked. Returns the way to stop. */
  watchForStalls?(): () => void;

  /** Reads records. `look` may be called several times, and only its last answer counts. */
  view<Result>(partition: number, look: (reader: Reader) => Result): Promise<Result> {
    return this.#groupsOf(partition).reads.add(look);
  }

  viewAll<Result>(look: (reader: Reader) => Result, partitions = this.allPartitions()): Promise<Result[]> {
    return Promise.all(partitions.map((partition) => this.view(partition, look)));
  }

  /** Makes a transition, and then adds the jobs that it asked for. */
  commit<Args, Result>(
    transition: Transition<Args, Result>,
    partition: number,
    args: Args,
    options: CommitOptions = {},
  ): Promise<Result> {
    const { commits } = this.#groupsOf(partition);
    const committed = commits.add(transition, args, options);
    if (!options.admitsWork) return committed;
    return committed.catch(async (error: unknown) => {
      const refusal = await this.room.recover(partition, error);
      if (refusal) throw refusal;
      return this.commit(transition, partition, args, options);
    });
  }

  /** The same, for a transition that is about the record with this id. */
  commitTo<Args, Result>(
    id: string,
    transition: Transition<Args, Result>,
    args: Args,
    options?: CommitOptions,
  ): Promise<Result> {
    return this.commit(transition, partitionOfId(id), args, {
      record: id,
      once: options?.once,
      admitsWork: options?.admitsWork,
    });
  }

  /** Undefined unless many commits to this partition are waiting for an answer. */
  untilCaughtUp(partition: number): Promise<void> | undefined {
    return this.#groupsOf(partition).commits.untilCaughtUp();
  }

  async readClock(partition = 0): Promise<number> {
    return (await this.read(partition, { commands: [], ids: 0 })).now;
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

  keys(partition: number): PartitionKeys {
    return (this.#keys[partition] ??= keysOf(this.settings.prefix, partition, this.partitions));
  }

  allPartitions(): number[] {
    return Array.from({ length: this.partitions }, (_, partition) => partition);
  }

  lanesOf(pools: readonly string[]): Lane[] {
    return pools.flatMap((pool) => this.allPartitions().map((partition) => ({ partition, pool })));
  }

  /** Part of the stored format: a change here would strand existing records. */
  partitionFor(name: string): number {
    return this.partitions === 1
      ? 0
      : createHash('sha256').update(name).digest().readUInt32BE() % this.partitions;
  }

  /** Whether a caller's text could name a record of this kind here. */
  holds(kind: string, id: string): boolean {
    return isId(kind, id) && partitionOfId(id) < this.partitions;
  }

  /** Unique across every process. */
  newToken(): string {
    return this.#nonce + (this.#serial++).toString(36);
  }

  #groupsOf(number: number): { commits: GroupCommit; reads: GroupRead } {
    const known = this.#groups[number];
    if (known) return known;
    const link: Link = {
      partition: { number, keys: this.keys(number), settings: this.settings },
      timers: this.timers,
      mostTries: this.retryMode === 'prompt' ? PROMPT_TRIES : Infinity,
      now: () => this.now(),
      read: (read) => this.read(number, read),
      send: async (commit, admitsWork) => {
        const isApplied = await this.send(number, commit, admitsWork);
        this.commits.sent += 1;
        if (!isApplied) this.commits.conflicts += 1;
        return isApplied;
      },
      addJobs: (jobs) => this.queues.add(number, jobs),
    };
    return (this.#groups[number] = { commits: new GroupCommit(link), reads: new GroupRead(link) });
  }
}

/** Work over many records goes a page at a time, so that no commit is large. `page` says whether there may be more. */
export async function inPages(page: () => Promise<boolean | { hasMore?: boolean }>): Promise<void> {
  for (;;) {
    const result = await page();
    if (!(typeof result === 'boolean' ? result : result.hasMore)) return;
  }
}
