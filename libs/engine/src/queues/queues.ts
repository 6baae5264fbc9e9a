import type { Settings } from '@tickwright/core';
import type { Job, WorkJob } from '@tickwright/state';

/** A partition's share of one pool's work. It has two queues: `ticks` for wake-up jobs, and `runs` for work. */
export interface Lane {
  partition: number;
  pool: string;
}

export type QueueKind = 'runs' | 'ticks';

export function queueName(kind: QueueKind, { partition, pool }: Lane): string {
  return partition === 0 ? `${pool}.${kind}` : `${pool}.${kind}.${partition}`;
}

/** How often a worker looks for what has been lost or left. */
export function maintenanceInterval({ lease }: Settings): number {
  return Math.ceil(lease / 6);
}

/** Shown with the job in bull-board. */
export interface Report {
  subject: string;
  owner?: string;
  run?: string;
  outcome: string;
}

/** A job of the runs queue, in a worker's hands. */
export interface Delivery extends Pick<WorkJob, 'id' | 'workIds' | 'priority'> {
  complete(reports: Report[]): Promise<unknown>;
}

export interface WorkConsumer {
  /** With `block`, it waits a while for a job. It never rejects. */
  next(block: boolean): Promise<Delivery | undefined>;
  /** Keeps the jobs in hand from going to another worker. */
  renew(): Promise<void>;
  /** Ends the wait for a job. Those in hand can still be completed. */
  close(): Promise<void>;
  /** Only one worker hears of each job, so one that has stopped waiting passes that on. */
  wakePeer(): Promise<void>;
}

/** A job of the ticks queue. It carries no work, and only says that something may be due. */
export interface WakeUp {
  due: number;
  /** Set on a timetable's repeatable job. */
  timetable?: string;
}

/** Resolves to how long the job must still wait, if it came early. */
export type AnswerWakeUp = (wakeUp: WakeUp) => Promise<number | undefined>;

export interface WakeUpConsumer {
  /** Waits for the answer that is under way. */
  close(): Promise<void>;
  /** Ends its timers and its connection, also behind a `close()` that is waiting for Redis. */
  abort(): Promise<void>;
}

export interface Queues {
  /** Never throws: the records are stored, and maintenance makes up for whatever fails here. */
  add(partition: number, jobs: readonly Job[]): Promise<void>;
  consumeWork(lane: Lane): WorkConsumer;
  consumeWakeUps(lane: Lane, answer: AnswerWakeUp): WakeUpConsumer;
  /** Whether the timetable's repeatable job has its next one pending. */
  isArmed(lane: Lane, timetable: string): Promise<boolean>;
  /** Whether the job is waiting or active. If it is not, its id can be added again afterwards. */
  isOnItsWay(lane: Lane, jobId: string): Promise<boolean>;
  isPaused(kind: QueueKind, lane: Lane): Promise<boolean>;
  countWaiting(lane: Lane): Promise<number>;
  dropWaiting(lane: Lane): Promise<void>;
  dropFinished(lane: Lane, age: number): Promise<void>;
}
