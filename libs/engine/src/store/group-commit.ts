import { TickwrightError } from '@tickwright/core';
import {
  Change,
  type Commit,
  type Idempotency,
  type Job,
  type Partition,
  type Proposal,
  type Read,
  type ReadResult,
  type Reader,
  Snapshot,
  type Transition,
  decide,
} from '@tickwright/state';
import { ChurningMap } from './churning-map.ts';
import { type Timers, sleep } from './timers.ts';

/** A full job's runs, so that they move together. One commit then holds Redis for a few milliseconds. */
const GROUP_SIZE = 100;
/** What a group may read or write at once. One that goes past it continues in parts. */
const GROUP_BYTES = 1024 * 1024;
const PARTS = 10;
/** A storm of claims takes one id for each run. */
const SPARE_IDS_EACH = 3;
/** After this many conflicts a group is split, so that one busy record holds up no other. */
const TRIES_TOGETHER = 2;
const LONGEST_BACKOFF = 50;

/** What a store does for the transitions of one partition. */
export interface Link {
  partition: Partition;
  timers: Timers;
  /** How often a group may conflict before its callers are told. */
  mostTries: number;
  now(): number;
  read(read: Read): Promise<ReadResult>;
  /** Resolves to whether all that it expects held. */
  send(commit: Commit, admitsWork: boolean): Promise<boolean>;
  addJobs(jobs: Job[]): Promise<void>;
}

export interface CommitOptions {
  /**
   * The record that it is most likely to share with others. This process has one commit on its way for each, so its
   * own changes to a record keep their order and never conflict.
   */
  record?: string;
  once?: Idempotency;
  /** A change that admits new work is refused when Redis is full. The others are not. */
  admitsWork?: boolean;
}

interface Waiter {
  resolve: (result: unknown) => void;
  reject: (error: unknown) => void;
}

type Item = Proposal & CommitOptions & Waiter;

/** Decides the like transitions of one turn of the event loop together, and sends them as one commit. */
export class GroupCommit {
  readonly #link: Link;
  readonly #filling = new Map<unknown, Item[] | undefined>();
  readonly #busy = new ChurningMap<{ group: Item[]; waiting?: Item[] }>();
  #isScheduled = false;
  /** How many transitions are in groups that have not been answered. */
  #backlog = 0;
  #onCaughtUp: (() => void) | undefined;
  #caughtUp: Promise<void> | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  /** Undefined unless more than one full group is waiting for its answer. */
  untilCaughtUp(): Promise<void> | undefined {
    if (this.#backlog <= GROUP_SIZE) return undefined;
    return (this.#caughtUp ??= new Promise((resolve) => (this.#onCaughtUp = resolve)));
  }

  add<Args, Result>(
    transition: Transition<Args, Result>,
    args: Args,
    { record, once, admitsWork }: CommitOptions,
  ): Promise<Result> {
    return new Promise<unknown>((resolve, reject) => {
      this.#place({ transition, args: args as never, record, once, admitsWork, resolve, reject });
    }) as Promise<Result>;
  }

  #place(item: Item): void {
    let group = this.#filling.get(item.transition);
    const busy = item.record === undefined ? undefined : this.#busy.get(item.record);
    if (busy && busy.group !== group) return void (busy.waiting ??= []).push(item);
    if (!group) this.#filling.set(item.transition, (group = []));
    if (item.record !== undefined && !busy) this.#busy.set(item.record, { group });
    this.#backlog += 1;
    if (group.push(item) === GROUP_SIZE) this.#start(item.transition, group);
    else if (!this.#isScheduled) {
      this.#isScheduled = true;
      this.#link.timers.afterThisTurn(() => {
        this.#isScheduled = false;
        for (const [transition, items] of this.#filling) if (items) this.#start(transition, items);
      });
    }
  }

  #start(transition: unknown, group: Item[]): void {
    this.#filling.set(transition, undefined);
    // It is decided apart from the caller that filled it, whose owner would be charged for that time.
    // The next in line starts a turn later, when the callers have taken note of what this group stored.
    void Promise.resolve()
      .then(() => this.#commit(group, 0))
      .then(() => this.#link.timers.afterThisTurn(() => this.#free(group)));
  }

  #free(group: Item[]): void {
    for (const { record } of group) {
      const busy = record === undefined ? undefined : this.#busy.get(record);
      if (record === undefined || busy?.group !== group) continue;
      this.#busy.delete(record);
      busy.waiting?.forEach((item) => this.#place(item));
    }
    this.#backlog -= group.length;
    if (this.#backlog > GROUP_SIZE) return;
    this.#onCaughtUp?.();
    this.#caughtUp = this.#onCaughtUp = undefined;
  }

  /** Settles every item, and never rejects. */
  async #commit(items: Item[], conflicts: number): Promise<void> {
    const link = this.#link;
    try {
      const snapshot = new Snapshot(link.now(), { trusts: conflicts === 0 });
      let decision = decide(snapshot, link.partition, items, GROUP_BYTES);
      while (!decision) {
        if (!(await readMore(link, snapshot, items, SPARE_IDS_EACH * (items.length + 1))))
          return await inParts(items, (part) => this.#commit(part, conflicts));
        decision = decide(snapshot, link.partition, items, GROUP_BYTES);
      }
      if (!(await link.send(decision.commit, items[0]?.admitsWork ?? false)))
        return await this.#retry(items, conflicts + 1);
      if ('failure' in decision) {
        const { index, error } = decision.failure;
        items[index]?.reject(error);
        return items.length > 1 ? await this.#commit(items.toSpliced(index, 1), conflicts) : undefined;
      }
      if (decision.jobs.length > 0) await link.addJobs(decision.jobs);
      const { results } = decision;
      results.forEach((result, index) => items[index]?.resolve(result));
      if (results.length < items.length) await this.#commit(items.slice(results.length), conflicts);
    } catch (error) {
      for (const { reject } of items) reject(error);
    }
  }

  async #retry(items: Item[], conflicts: number): Promise<void> {
    const { timers, mostTries } = this.#link;
    if (conflicts >= mostTries)
      throw new TickwrightError('unavailable', 'the record keeps being changed by other callers; try again');
    if (conflicts < TRIES_TOGETHER) return this.#commit(items, conflicts);
    const records = [...new Set(items.map((item) => item.record ?? item))];
    if (records.length === 1) {
      await sleep(timers, timers.random() * Math.min(2 ** (conflicts - TRIES_TOGETHER), LONGEST_BACKOFF));
      return this.#commit(items, conflicts);
    }
    const half = new Set(records.slice(records.length >> 1));
    await Promise.all(
      [false, true].map((side) =>
        this.#commit(
          items.filter((item) => half.has(item.record ?? item) === side),
          conflicts,
        ),
      ),
    );
  }
}

/** Fetches what the snapshot lacks. Returns false if that is too much for one read, unless the group cannot be split. */
async function readMore(
  link: Link,
  snapshot: Snapshot,
  group: unknown[],
  spareIds: number,
): Promise<boolean> {
  const { read, accept } = snapshot.nextRead(spareIds);
  if (group.length > 1) read.mostBytes = GROUP_BYTES;
  const result = await link.read(read);
  if (result.replies.length < read.commands.length) return false;
  accept(result);
  return true;
}

/** One after another, which keeps their order and lets Redis serve others in between. */
async function inParts<Member>(group: Member[], settle: (part: Member[]) => Promise<void>): Promise<void> {
  const size = Math.ceil(group.length / PARTS);
  for (let first = 0; first < group.length; first += size) await settle(group.slice(first, first + size));
}

type View = Waiter & { look: (reader: Reader) => unknown };

/** Answers the reads of one turn of the event loop together. */
export class GroupRead {
  readonly #link: Link;
  #filling: View[] | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  add<Result>(look: (reader: Reader) => Result): Promise<Result> {
    if (!this.#filling || this.#filling.length === GROUP_SIZE) {
      const group: View[] = (this.#filling = []);
      this.#link.timers.afterThisTurn(() => {
        if (this.#filling === group) this.#filling = undefined;
        this.#answer(group).catch((error: unknown) => group.forEach(({ reject }) => reject(error)));
      });
    }
    return new Promise<unknown>((resolve, reject) =>
      this.#filling?.push({ look, resolve, reject }),
    ) as Promise<Result>;
  }

  async #answer(views: View[]): Promise<void> {
    const snapshot = new Snapshot(this.#link.now());
    for (let open = views; ;) {
      const reader = new Change(snapshot, this.#link.partition);
      open = reader.peek(() => open.filter((view) => !tryView(view, reader, snapshot)));
      if (open.length === 0) return;
      if (!(await readMore(this.#link, snapshot, open, 0)))
        return inParts(open, (part) => this.#answer(part));
    }
  }
}

/** Returns whether the snapshot had all that it asked for. */
function tryView({ look, resolve, reject }: View, reader: Reader, snapshot: Snapshot): boolean {
  const { misses } = snapshot;
  try {
    const result = look(reader);
    if (snapshot.misses === misses) resolve(result);
  } catch (error) {
    if (snapshot.misses === misses) reject(error);
  }
  return snapshot.misses === misses;
}
