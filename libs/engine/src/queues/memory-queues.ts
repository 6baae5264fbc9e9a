import { type Settings, parseTimetable } from '@tickwright/core';
import type { Job, WorkJob } from '@tickwright/state';
import type { Timers } from '../store/timers.ts';
import {
  type AnswerWakeUp,
  type Lane,
  type Queues,
  type WakeUp,
  type WakeUpConsumer,
  type WorkConsumer,
  queueName,
} from './queues.ts';

/** What stands in for one lane's two queues. */
interface MemoryLane {
  /** In order of priority. */
  waiting: WorkJob[];
  /** The ids of the jobs that are waiting or in a worker's hands. */
  onTheirWay: Set<string>;
  fetchers: Set<() => void>;
  wakeUps: WakeUp[];
  answerers: Set<AnswerWakeUp>;
  /** By instant or timetable, the way to stop its timer. */
  timers: Map<number | string, () => void>;
}

/** BullMQ in memory, as far as the engine relies on it. */
export class MemoryBroker {
  readonly #now: () => number;
  readonly #timers: Timers;
  readonly #lanes = new Map<string, MemoryLane>();

  constructor(now: () => number, timers: Timers) {
    this.#now = now;
    this.#timers = timers;
  }

  /** One process's view. `hasTasks` says whether a timetable still needs its wake-ups. */
  connect(settings: Settings, hasTasks: (lane: Lane, timetable: string) => boolean): Queues {
    return {
      add: async (partition, jobs) =>
        jobs.forEach((job) => {
          const lane = { partition, pool: job.pool };
          if (job.kind !== 'disarm') return this.#add(this.#laneOf(lane), job);
          if (hasTasks(lane, job.timetable)) return;
          const { timers } = this.#laneOf(lane);
          timers.get(job.timetable)?.();
          timers.delete(job.timetable);
        }),
      consumeWork: (lane) => this.#consumeWork(this.#laneOf(lane), settings),
      consumeWakeUps: (lane, answer) => this.#consumeWakeUps(this.#laneOf(lane), answer),
      isArmed: async (lane, timetable) => this.#laneOf(lane).timers.has(timetable),
      isOnItsWay: async (lane, id) => this.#laneOf(lane).onTheirWay.has(id),
      isPaused: async () => false,
      countWaiting: async (lane) => this.#laneOf(lane).waiting.length,
      dropWaiting: async (lane) =>
        this.#laneOf(lane)
          .waiting.splice(0)
          .forEach(({ id }) => this.#laneOf(lane).onTheirWay.delete(id)),
      dropFinished: async () => undefined,
    };
  }

  #laneOf(lane: Lane): MemoryLane {
    const name = queueName('runs', lane);
    const found = this.#lanes.get(name) ?? {
      waiting: [],
      onTheirWay: new Set(),
      fetchers: new Set(),
      wakeUps: [],
      answerers: new Set(),
      timers: new Map(),
    };
    this.#lanes.set(name, found);
    return found;
  }

  #add(lane: MemoryLane, job: Job): void {
    if (job.kind === 'work' && job.delay) this.#timers.start(job.delay, () => this.#enqueue(lane, job));
    else if (job.kind === 'work') this.#enqueue(lane, job);
    else if (job.kind === 'set-timer') this.#wakeAt(lane, job.due, { due: job.due });
    else if (job.kind === 'arm')
      this.#wakeAt(lane, job.timetable, { due: job.due, timetable: job.timetable });
    // A timer that nothing needs any more does no harm, so none is taken back.
  }

  #enqueue(lane: MemoryLane, job: WorkJob): void {
    if (lane.onTheirWay.has(job.id)) return;
    lane.onTheirWay.add(job.id);
    lane.waiting.splice(lane.waiting.findLastIndex(({ priority }) => priority <= job.priority) + 1, 0, job);
    for (const wake of [...lane.fetchers]) wake();
  }

  #wakeAt(lane: MemoryLane, name: number | string, wakeUp: WakeUp): void {
    if (lane.timers.has(name)) return;
    const ring = (): void => {
      const { timetable } = wakeUp;
      lane.timers.delete(name);
      if (timetable)
        this.#wakeAt(lane, name, { timetable, due: parseTimetable(timetable).next(this.#now()) });
      lane.wakeUps.push(wakeUp);
      this.#answerWakeUps(lane);
    };
    lane.timers.set(name, this.#timers.start(wakeUp.due - this.#now(), ring));
  }

  /** The workers take turns. */
  #answerWakeUps({ wakeUps, answerers }: MemoryLane): void {
    const [answer] = answerers;
    if (!answer) return;
    answerers.delete(answer);
    answerers.add(answer);
    for (const wakeUp of wakeUps.splice(0)) answer(wakeUp).catch(() => undefined);
  }

  #consumeWakeUps(lane: MemoryLane, answer: AnswerWakeUp): WakeUpConsumer {
    lane.answerers.add(answer);
    this.#answerWakeUps(lane);
    const close = async (): Promise<void> => void lane.answerers.delete(answer);
    return { close, abort: close };
  }

  #consumeWork(lane: MemoryLane, { lease }: Settings): WorkConsumer {
    /** For each job in hand, the way to stop the timer that gives it to another worker. */
    const inHand = new Map<WorkJob, () => void>();
    const waits = new Set<() => void>();
    let isClosed = false;
    const letGo = (job: WorkJob): void => {
      inHand.get(job)?.();
      if (inHand.delete(job)) lane.onTheirWay.delete(job.id);
    };
    const lock = (job: WorkJob): void => {
      inHand.get(job)?.();
      inHand.set(
        job,
        this.#timers.start(lease, () => (letGo(job), this.#enqueue(lane, job))),
      );
    };
    const untilWoken = (): Promise<void> =>
      new Promise((resolve) => {
        const wake = (): void => {
          for (const set of [lane.fetchers, waits]) set.delete(wake);
          resolve();
        };
        for (const set of [lane.fetchers, waits]) set.add(wake);
      });
    return {
      async next(block) {
        if (block && !isClosed && lane.waiting.length === 0) await untilWoken();
        const job = isClosed ? undefined : lane.waiting.shift();
        if (job) lock(job);
        return job && { ...job, complete: async () => letGo(job) };
      },
      renew: async () => [...inHand.keys()].forEach(lock),
      async close() {
        isClosed = true;
        for (const wake of [...waits]) wake();
      },
      wakePeer: async () => undefined,
    };
  }
}
