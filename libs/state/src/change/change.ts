import type { Settings } from '@tickwright/core';
import { idOf } from '../ids.ts';
import type { PartitionKeys } from '../keys.ts';
import type { Snapshot } from './snapshot.ts';
import { Transaction } from './transaction.ts';

export interface Partition {
  number: number;
  keys: PartitionKeys;
  settings: Settings;
}

/** An outbox entry, and the job on the runs queue that carries it. `priority` is lowest first. */
export interface WorkJob {
  kind: 'work';
  pool: string;
  id: string;
  workIds: string[];
  priority: number;
  delay?: number;
}

/** What a change asks of the queues, once its writes are stored. */
export type Job =
  | WorkJob
  /** With `sharesJob`, the timer may go without a delayed job of its own, which takes more memory than a task. */
  | { kind: 'set-timer' | 'clear-timer'; pool: string; workId: string; due: number; sharesJob?: boolean }
  | { kind: 'arm'; pool: string; timetable: string; due: number }
  | { kind: 'disarm'; pool: string; timetable: string };

/**
 * A rule of the product. It has no I/O, clock or randomness of its own, and leaves its arguments alone, so it can be
 * run again whenever it read something that was missing or has changed.
 */
export interface Transition<Args, Result> {
  (change: Change, args: Args): Result;
  /** For one that would otherwise do all its work twice: asks what it usually reads, in place of its first run. */
  firstReads?: (change: Change, args: Args) => void;
}

/** What the transitions of one commit expect and do in one partition. */
export class Change extends Transaction {
  readonly partition: number;
  readonly keys: PartitionKeys;
  readonly settings: Settings;
  /** By owner, a line for each, and what the lines come to. */
  readonly activity = new Map<string, string[]>();
  activityBytes = 0;
  readonly jobs: Job[] = [];
  /** By pool, the work that is due now, which is packed into jobs at the end. */
  readonly deliveries = new Map<string, { workId: string; priority: number }[]>();
  /** How much work arrives at the same time, where that is more than one commit holds. */
  crowd = 0;
  /** What the overview and the metrics count. */
  readonly runCounts = new Map<string, number>();
  #idsTaken = 0;

  constructor(snapshot: Snapshot, { number, keys, settings }: Partition) {
    super(snapshot);
    this.partition = number;
    this.keys = keys;
    this.settings = settings;
  }

  /** A microsecond that no other change of this partition gets, and that is later than those of any earlier request. */
  newSerial(): number {
    return this.snapshot.micros(this.#idsTaken++);
  }

  newId(kind: string): string {
    return idOf(kind, this.newSerial(), this.partition);
  }
}

/** The part of a change that only reads. */
export type Reader = Pick<
  Change,
  | 'partition'
  | 'keys'
  | 'settings'
  | 'now'
  | 'peek'
  | 'get'
  | 'head'
  | 'field'
  | 'fields'
  | 'score'
  | 'members'
  | 'scored'
  | 'plainSet'
  | 'indexed'
  | 'count'
  | 'isBelow'
  | 'size'
  | 'metered'
>;
