import { setTimeout } from 'node:timers/promises';
import {
  type Caller,
  type Envelope,
  type EventInput,
  type FireOutcome,
  type SettingsInput,
  type Tickwright,
  type TickwrightFor,
  durationSchema,
  instantSchema,
  ownerSchema,
  parseInput,
  toMillis,
} from '@tickwright/core';
import { type Config, type Hook, type Runtime, type Tool, runtimeOf, withMocks } from '@tickwright/runtime';
import {
  type Change,
  type FireEnding,
  type Reader,
  type Transition,
  deliver,
  endFire,
  loadEnvelope,
  loadEnvelopeBody,
  loadWork,
  showEnvelope,
} from '@tickwright/state';
import { type Logger, pino } from 'pino';
import { type Operator, operateOn, surfaceFor } from '../operations/operator.ts';
import type { CommitOptions } from '../store/group-commit.ts';
import { MemoryServer, MemoryStore } from '../store/memory-store.ts';
import type { Timers } from '../store/timers.ts';
import { type Worker, startWorkerOn } from '../worker/start-worker.ts';
import { VirtualClock } from './virtual-clock.ts';

export interface StageOptions {
  /** The config that the workers load. */
  config?: Config;
  /** Which of its runtimes; default the first. */
  runtime?: string;
  /** Added to the runtime's own, replacing those of the same name. */
  tools?: Record<string, Tool>;
  /** Added to the runtime's own. */
  hooks?: Hook[];
  /** Default `user:test`. */
  owner?: string;
  /** Where the clock starts; default the real time. */
  now?: Date | string;
  settings?: SettingsInput;
  /** Default: silent. */
  logger?: Logger;
  /** Default true. With false, a tool that has not returned leaves its run RUNNING, so that time can pass over it. */
  waitForTools?: boolean;
}

/** It comes from a service, or with `fromOwner` as from the owner's own key. */
export type TestEvent = Omit<EventInput, 'broadcast'> & { fromOwner?: boolean };

/** An engine under test. Each method resolves once all that it caused has ended or must wait. */
export interface TestEngine<Typed = unknown> {
  /** The ordinary client, as an admin. `advance('0s')` waits for the work that a call began. */
  readonly client: TickwrightFor<Typed>;
  readonly now: Date;
  /** Each refire of a hook so far, retries included. */
  readonly fires: readonly FireOutcome[];
  /** All that were scheduled, oldest first. */
  readonly rewakes: readonly Envelope[];
  advance(duration: string): Promise<this>;
  /** Sends an event for the owner. One that comes early is kept. */
  send(event: TestEvent): Promise<this>;
  /** Stops the worker as a deploy would, and starts one with this config. The test's `tools` and `hooks` still apply. */
  deploy(config: Config): Promise<this>;
  /** Loses the worker in mid-call; another takes over from what was stored. */
  crash(): Promise<this>;
}

const ALL = { limit: Number.MAX_SAFE_INTEGER };

/** Notes what no operation shows: the fires that are retried, and a failure of the engine itself. */
class WatchedStore extends MemoryStore {
  readonly fires: FireOutcome[] = [];
  readonly troubles: Error[] = [];
  override readonly reportTrouble = (message: string, cause: unknown): void =>
    void this.troubles.push(new Error(message, { cause }));

  override async commitTo<Args, Result>(
    id: string,
    transition: Transition<Args, Result>,
    args: Args,
    options?: CommitOptions,
  ): Promise<Result> {
    const result = await super.commitTo(id, transition, args, options);
    const isFire = (transition as unknown) === endFire && result !== 'lost';
    const outcome = isFire && (args as { ending: FireEnding }).ending.outcome;
    if (outcome) this.fires.push(outcome);
    return result;
  }
}

function heldWork(reader: Reader): string[] {
  return reader.scored(reader.keys.deadlines, ALL).map(([id]) => id);
}

/** Does at once what the end of a lease would, so that a crash takes no time. */
function giveUpOnHolders(change: Change): void {
  for (const work of heldWork(change).flatMap((id) => loadWork(change, id) ?? [])) {
    change.removeMember(change.keys.deadlines, work.id);
    change.delete(change.keys.lease + work.leaseName);
    deliver(change, work.pool, work.id);
  }
}

function showEnvelopes(reader: Reader): Envelope[] {
  return reader.members(reader.keys.envelopes, ALL).flatMap((id) => {
    const [record, body] = [loadEnvelope(reader, id), loadEnvelopeBody(reader, id)];
    return record && body ? showEnvelope(record, body) : [];
  });
}

function withTestCode(config: Config, { tools, hooks = [] }: StageOptions): Config {
  const runtimes = config.runtimes.map((each) => ({
    ...each,
    tools: withMocks(each, tools),
    hooks: [...(each.hooks ?? []), ...hooks],
  }));
  return { ...config, runtimes };
}

/** The production operations and one worker, on the store in memory and a clock that the test moves. */
export class Stage implements TestEngine {
  readonly client: Tickwright;
  rewakes: readonly Envelope[] = [];
  protected readonly runtimeId: string;
  protected readonly runtime: Runtime;
  protected readonly owner: string;
  protected readonly store: WatchedStore;
  readonly #options: StageOptions;
  #config: Config;
  #worker: Worker | undefined;
  readonly #operator: Operator;
  readonly #clock: VirtualClock;
  readonly #waitsForTools: boolean;
  /** The next pass of each maintenance loop. */
  readonly #passes = new Set<{ due: number; start: () => void }>();

  constructor(options: StageOptions) {
    const { config, now = new Date(), owner = 'user:test', waitForTools = true } = options;
    this.runtimeId = options.runtime ?? config?.runtimes[0]?.id ?? 'agent:test';
    this.#options = options;
    this.#config = withTestCode(config ?? { runtimes: [{ id: this.runtimeId }] }, options);
    this.runtime = runtimeOf(this.#config, this.runtimeId);
    this.owner = parseInput(ownerSchema, owner, ['owner']);
    this.#waitsForTools = waitForTools;
    const clock = (this.#clock = new VirtualClock(
      now instanceof Date ? now.getTime() : Date.parse(parseInput(instantSchema, now, ['now'])),
    ));
    const { elapsed, random, afterThisTurn } = clock;
    const timers: Timers = {
      elapsed,
      random,
      afterThisTurn,
      start: clock.start,
      startMaintenance: (delay, start) => {
        const pass = { due: clock.now() + delay, start };
        this.#passes.add(pass);
        return () => void this.#passes.delete(pass);
      },
    };
    const { logger = pino({ level: 'silent' }) } = options;
    // A test looks at a rewake long after it has ended.
    const settings = { rewakeHistoryAge: '3650d', ...options.settings };
    this.store = new WatchedStore(
      new MemoryServer(clock.now, timers),
      { settings, logger },
      'prompt',
      timers,
      'test',
    );
    this.#operator = operateOn(this.store);
    this.client = this.clientOf({ role: 'admin' });
  }

  get now(): Date {
    return new Date(this.#clock.now());
  }

  get fires(): readonly FireOutcome[] {
    return this.store.fires;
  }

  async start(): Promise<this> {
    // A test never closes its worker, so that must hold nothing open.
    this.#worker = await startWorkerOn(() => this.store, { config: this.#config }, { watchesFiles: false });
    await this.#clock.settle();
    return this;
  }

  async advance(duration: string): Promise<this> {
    const millis = toMillis(parseInput(durationSchema, duration, ['duration']));
    await this.#clock.advance(
      millis,
      () => this.#settle(),
      () => this.#maintain(),
    );
    await this.refresh();
    return this;
  }

  async send({ fromOwner, ...event }: TestEvent): Promise<this> {
    await this.clientOf({ role: fromOwner ? 'owner' : 'service', owner: this.owner }).events.send(event);
    return this.advance('0s');
  }

  async deploy(config: Config): Promise<this> {
    const closing = this.#worker?.close();
    await this.#settle();
    await closing;
    this.#config = withTestCode(config, this.#options);
    await this.start();
    return this.advance('0s');
  }

  async crash(): Promise<this> {
    await Promise.all(
      this.store.allPartitions().map((each) => this.store.commit(giveUpOnHolders, each, undefined)),
    );
    return this.advance('0s');
  }

  protected clientOf(caller: Caller): Tickwright {
    return surfaceFor(this.#operator, caller);
  }

  /** Reads what the synchronous getters show. */
  protected async refresh(): Promise<void> {
    this.rewakes = (await this.store.viewAll(showEnvelopes)).flat();
  }

  /** Maintenance catches up wherever the clock stops, and never stops it, so an idle year costs one pass. */
  async #maintain(): Promise<void> {
    const overdue = [...this.#passes].filter(({ due }) => due <= this.#clock.now());
    for (const pass of overdue) if (this.#passes.delete(pass)) pass.start();
    await this.#settle();
  }

  async #settle(): Promise<void> {
    for (;;) {
      await this.#clock.settle();
      const [trouble] = this.store.troubles.splice(0);
      if (trouble) throw trouble;
      if (!this.#waitsForTools || !this.#isWorkHeld()) return;
      // A tool or a hook is waiting for something real.
      await setTimeout(1);
    }
  }

  /** It reads the server directly, since a turn of the event loop could begin or end some work. */
  #isWorkHeld(): boolean {
    const { store } = this;
    const commands = store.allPartitions().map((each) => ['ZCARD', store.keys(each).deadlines]);
    return store.server.keyspace.read({ commands, ids: 0 }).replies.some(Boolean);
  }
}

/** Starts an engine with no tasks, for tests of schedules, overlap and limits. `typeof config` types its client. */
export function startTestEngine<Typed = unknown>(options?: StageOptions): Promise<TestEngine<Typed>>;
export async function startTestEngine(options: StageOptions = {}): Promise<TestEngine> {
  return new Stage(options).start();
}
