import { type RunStatus, type SettingsInput, resolveSettings, ticksOf } from '@tickwright/core';
import type { Partition, Transition } from '../change/change.ts';
import { type Proposal, decide } from '../change/decide.ts';
import { Keyspace } from '../change/keyspace.ts';
import { Snapshot } from '../change/snapshot.ts';
import { keysUnder } from '../keys.ts';
import { type RunClaim, claimRun, claimTicks } from '../runs/claim-run.ts';
import type { Ending } from '../runs/end-run.ts';
import { loadRow } from '../runs/history.ts';
import { finishRun } from '../runs/hold-run.ts';
import { loadRun, statusOfOpen } from '../runs/open-run.ts';
import type { RoomWanted } from '../storage/budget.ts';
import { giveWay } from '../storage/give-way.ts';
import { type Draft, type Seen, createTask } from '../tasks/change-task.ts';
import type { Definition } from '../tasks/definition-codec.ts';
import { type Policies, type TaskRecord, expectTask } from '../tasks/task-record.ts';

export const START = Date.parse('2030-01-01T00:00:00Z');
export const ALL = { limit: Number.MAX_SAFE_INTEGER };

type Traits = Partial<Policies & Definition & { owner: string; key: string }>;

interface Company {
  /** Those that share its commit. */
  peers?: Proposal[];
  afterRead?: (round: number) => void;
}

/** One partition in memory for the tests of policies, whose time is a field. Its tasks tick each minute by default. */
export class TestPartition {
  now = START;
  readonly keys = keysUnder('');
  readonly keyspace = new Keyspace(() => this.now);
  readonly #partition: Partition;
  #tokens = 0;

  constructor(settings?: SettingsInput) {
    this.#partition = { number: 0, keys: this.keys, settings: resolveSettings(settings) };
  }

  /** Decides now, and returns the way to commit later, so that a test can let a rival in between. */
  prepare<Args, Result>(
    transition: Transition<Args, Result>,
    args: Args,
    { peers = [], afterRead }: Company = {},
  ): () => Result | 'conflict' {
    const snapshot = new Snapshot(this.now, { trusts: false });
    for (let round = 0; round < 100; round += 1) {
      const decision = decide(snapshot, this.#partition, [{ transition, args: args as never }, ...peers]);
      if (decision)
        return () => {
          if (!this.keyspace.commit(decision.commit)) return 'conflict';
          if ('failure' in decision) throw decision.failure.error;
          return decision.results[0] as Result;
        };
      const { read, accept } = snapshot.nextRead(0);
      accept(this.keyspace.read(read));
      afterRead?.(round);
    }
    throw new Error(`${transition.name} never stops reading`);
  }

  commit<Args, Result>(transition: Transition<Args, Result>, args?: Args): Result {
    const result = this.prepare(transition, args as Args)();
    if (result === 'conflict') throw new Error(`${transition.name} conflicts with itself`);
    return result;
  }

  draft({
    schedule = { cron: '* * * * *', timezone: 'UTC' },
    routine = [],
    catchUp,
    catchUpWindow,
    ...policies
  }: Traits = {}): Draft {
    const { timetable, maxRuns } = ticksOf(schedule);
    return {
      definition: { name: 'test', schedule, routine, catchUp, catchUpWindow, since: this.now, version: '1' },
      policies: { runtime: 'agent:test', pool: 'default', timetable, maxRuns, ...policies },
    };
  }

  register({ owner = 'user:kim', key, ...traits }: Traits = {}): ReturnType<typeof createTask> {
    return this.commit(createTask, { identity: { owner, key }, ...this.draft(traits) });
  }

  task(id: string): TaskRecord {
    return this.commit(expectTask, id);
  }

  seen(id: string): Seen {
    return { id, revision: this.task(id).revision };
  }

  /** Lets time pass, and then answers the task's ticks. */
  tick(taskId: string, after = 60_000): RunClaim | undefined {
    this.now += after;
    const wanted = { taskId, upTo: Infinity, token: this.token(), opensWithCall: () => false };
    let claimed = this.commit(claimTicks, wanted);
    while (claimed && 'needsRoom' in claimed)
      claimed = this.commit(claimTicks, { ...wanted, isOutOfRoom: !this.makeRoom(claimed.needsRoom) });
    return claimed;
  }

  makeRoom(wanted: RoomWanted): boolean {
    let page = this.commit(giveWay, wanted);
    while (page.after !== undefined) page = this.commit(giveWay, { ...wanted, after: page.after });
    return page.hasRoom;
  }

  claim(id: string): RunClaim | undefined {
    return this.commit(claimRun, { id, token: this.token() });
  }

  finish(claim: RunClaim, status: Ending['status'] = 'SUCCESS'): boolean {
    return this.commit(finishRun, { claim, ending: { status } });
  }

  token(): string {
    return `token${this.#tokens++}`;
  }

  members(key: string): string[] {
    return this.commit((change) => change.scored(key, ALL).map(([member]) => member));
  }

  /** Oldest first, each as its status, then any reason, and the count of ticks if there are several. */
  history(taskId: string): string[] {
    return this.commit((change) =>
      change.members(this.keys.history + taskId, ALL).map((id) => {
        const [row, open] = [loadRow(change, id), loadRun(change, id)];
        const status: RunStatus | undefined = open ? statusOfOpen(open) : row?.status;
        const { reason = open?.rare.wait?.kind, count = 1 } = row?.extra ?? {};
        return [status, reason, count > 1 && count].filter(Boolean).join(' ');
      }),
    );
  }
}
