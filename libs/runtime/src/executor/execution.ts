import type { Cause, Routine, Schedule, Settings, Tickwright, ToolStep, Trigger } from '@tickwright/core';
import type { Logger } from 'pino';
import { Keyring } from '../credentials/keyring.ts';
import type { ScheduleRewake } from '../hooks/arm-rewakes.ts';
import type { LoadedTool } from '../loaded-tool.ts';
import type { Runtime } from '../runtime.ts';
import { concealSettings } from '../sources/mcp-servers.ts';
import { Stopper } from '../stopper.ts';
import type { ToolLimit } from '../tool-limit.ts';
import { OpenWaits } from './open-waits.ts';
import {
  type CallResult,
  type Failed,
  type Halt,
  type Outcome,
  type Parked,
  type StepChanges,
  type StepDetails,
  type StepRecord,
  type Wait,
  isDurable,
} from './outcomes.ts';
import { RunBytes } from './run-bytes.ts';
import type { State } from './state-values.ts';
import { notesToCarry, withNotes } from './step-notes.ts';
import { type StepPath, partOf, stepIndexOf } from './step-path.ts';

export interface RunSpec {
  runId: string;
  taskId: string | undefined;
  owner: string;
  runtimeId: string;
  tick: number;
  /** With those of `onFailure` at the end. */
  routine: Routine;
  firstOnFailure?: number;
  /** When `runTimeout` ends the run. */
  deadline?: number;
  trigger: Trigger;
  /** Data, which is never read as a template. */
  input?: unknown;
  event?: { type: string; key: string };
  /** The routine is one call to a tool, whose params are the input. */
  isToolCall?: true;
  task: { name?: string; schedule?: Schedule };
  taskKey?: string;
}

export interface ToolCall {
  tool: string;
  path: StepPath;
  attempt: number;
}

/** What a call returned after its timeout, or after its worker had lost the run. */
export interface LateResult {
  path: StepPath;
  attempt: number;
  /** As JSON text. */
  output: string;
}

/** A host's way to keep tools within their limits. */
export interface Permits {
  /** Resolves to undefined once the step has a permit, or else to how it waits for one. */
  take(path: StepPath, tool: string, limit: ToolLimit): Promise<Parked | undefined>;
  giveBack(path: StepPath, tool: string): Promise<void>;
}

/** What a routine's hooks need from wherever the routine runs. */
export interface HookServices {
  schedule: ScheduleRewake;
  hasStandingApproval(runtimeId: string, tool: string, owner: string): Promise<boolean>;
}

/** What the executor needs from wherever it runs: a worker, or a test. */
export interface RunHost {
  readonly settings: Settings;
  readonly log: Logger;
  readonly hookServices: HookServices;
  /** A host that has no fleet to share a tool with applies no limits. */
  readonly permits?: Permits;
  now(): number;
  /** The run, as the cause of other work. */
  cause(): Cause;
  startTimer(delay: number, fire: () => void): () => void;
  afterThisTurn(work: () => void): void;
  /** Begins a step or a part, at once or when the run's owner next has a turn on the event loop. */
  inTurn(begin: () => Outcome | Promise<Outcome>): Outcome | Promise<Outcome>;
  /** Hears that a call is about to be made. A host that has no memory for the run now interrupts it. */
  weigh(): void;
  /** Gives undefined if a call may begin now, and otherwise when to ask again. */
  paceCall(): Promise<void> | undefined;
  /** Hears of progress that is being stored, and gives how long its owner's budget makes the call wait to store more. */
  paceProgress(bytes: number): number;
  /** Stores the changes, and begins the waits. A host that learns of a cancel or a lost lease interrupts the execution before this resolves. */
  checkpoint(changes: StepChanges, waits?: Wait[]): Promise<void>;
  /** By this process's own monotonic clock, which also runs while it is frozen. */
  holdsLease(): boolean;
  renewLease(): Promise<void>;
  /** Whether a step should wait for another worker, since this one lacks its tool or has one that refuses its params. */
  waitsForTool?(name: string, hasAnotherVersion: boolean): Promise<boolean>;
  settleLate?(result: LateResult): void;
  /** For metrics and spans. It must make the call at once, because the lease has just been checked. */
  observeCall?(about: ToolCall, call: () => Promise<CallResult>): Promise<CallResult>;
  /** A host with no store has none. */
  tickwrightFor?(owner: string, runtimeId: string): Tickwright;
}

/** A call to a tool. The further fields are for a call that a durable tool makes. */
export interface CallSpec extends ToolStep {
  /** Params as JSON text. They are data, and never read as a template. */
  paramsJson?: string;
  /** Stands in for a tool of the runtime. No hook sees it. */
  code?: LoadedTool;
}

/** A tool step, a branch, an item or a durable tool's call, at its place in a run. */
export interface PlacedStep {
  execution: Execution;
  path: StepPath;
  step: CallSpec;
}

/** In rising order of force. `draining` lets current steps end; the others abort them. */
const INTERRUPTIONS = ['draining', 'abandoned', 'timed out', 'cancelled', 'lost'] as const;
export type Interruption = (typeof INTERRUPTIONS)[number];

/** Only so many of a run's parts remember their failed attempts, since a loop may have thousands. */
const NOTED_PARTS = 100;

/** One worker's stretch of one run: its step records, and whether it may go on. */
export class Execution {
  readonly run: RunSpec;
  readonly runtime: Runtime;
  readonly host: RunHost;
  readonly records: Map<StepPath, StepRecord>;
  /** Ends the calls to tools and hooks that are in progress. */
  readonly stopper = new Stopper();
  /** The step that the claim marked as started, which saves the first checkpoint. */
  markedByClaim: StepPath | undefined;
  readonly bytes: RunBytes;
  /** Made when a tool first needs it. */
  keyring: Keyring | undefined;
  /** The task's state as this run first saw it. */
  state: State | undefined;
  /** An earlier stretch of the run looked up credentials that `keyring` does not know yet. */
  mustRecallCredentials: boolean;
  /** Each credential that the run has looked up, with the record that names it. */
  readonly pathByCredential = new Map<string, StepPath>();

  #changes: StepChanges = new Map();
  #notedParts = 0;
  #interruption: Interruption | undefined;
  #failure: Failed | undefined;
  #waits: OpenWaits | undefined;

  constructor(run: RunSpec, runtime: Runtime, host: RunHost, records = new Map<StepPath, StepRecord>()) {
    this.run = run;
    this.runtime = runtime;
    this.host = host;
    this.records = records;
    this.bytes = new RunBytes(host.settings.maxRunBytes);
    for (const [path, record] of records) {
      this.bytes.replace(path, undefined, record);
      if (record.details?.notes && partOf(path) !== undefined) this.#notedParts += 1;
      for (const name of record.details?.credentials ?? []) this.pathByCredential.set(name, path);
    }
    this.mustRecallCredentials = this.pathByCredential.size > 0;
    // An earlier stretch may have called any of the servers.
    if (records.size > 0)
      for (const { server } of runtime.sources.values()) concealSettings(server, this.openKeyring());
  }

  openKeyring(): Keyring {
    return (this.keyring ??= new Keyring(this.run.owner, this.runtime.credentials));
  }

  /** Kept until the next write, so that the end of one step and the mark on the next share it. */
  record(path: StepPath, given: StepRecord | undefined): void {
    const before = this.records.get(path);
    const safe = given && this.#withRedactedError(given);
    const noted = safe && before ? this.#withNotes(path, before, safe) : safe;
    const record =
      noted && this.#withCredentials(path, isDurable(before) ? this.#asDurable(path, noted) : noted);
    this.#changes.set(path, this.#hold(path, before, record));
  }

  /** Stores one record at once. The other changes stay behind, as the removal of the claim's mark must during its call. */
  storeAlone(path: StepPath, record: StepRecord): Promise<void> {
    this.#changes.delete(path);
    return this.host.checkpoint(new Map([[path, this.#hold(path, this.records.get(path), record)]]));
  }

  /** Adds details to a finished record, which is not announced again. */
  amend(path: StepPath, details: StepDetails): void {
    const before = this.records.get(path) as StepRecord;
    const record = { ...before, details: { ...before.details, ...details } };
    const isAnnounced = !this.#changes.has(path) || this.#changes.get(path)?.isAmended;
    this.records.set(path, record);
    this.#changes.set(path, isAnnounced ? { ...record, isAmended: true } : record);
  }

  #hold(
    path: StepPath,
    before: StepRecord | undefined,
    record: StepRecord | undefined,
  ): StepRecord | undefined {
    this.bytes.replace(path, before, record);
    if (record) this.records.set(path, record);
    else this.records.delete(path);
    return record;
  }

  /** A durable tool has no effect of its own, so any doubt is on its calls. */
  #asDurable(path: StepPath, record: StepRecord): StepRecord {
    const status = record.status === 'unknown' ? 'failed' : record.status;
    if (status === 'done' || status === 'failed') this.#waits?.forgetWithin(path);
    return { ...record, status, details: { ...record.details, parts: 'calls', isUnknown: undefined } };
  }

  get waits(): OpenWaits {
    return (this.#waits ??= new OpenWaits());
  }

  /** The run's `runTimeout` ends it too, except in `onFailure`. */
  beginWait(wait: Wait): Parked {
    const { deadline = Infinity, firstOnFailure = Infinity } = this.run;
    const until = stepIndexOf(wait.path) < firstOnFailure ? Math.min(wait.until, deadline) : wait.until;
    return this.waits.begin({ ...wait, until });
  }

  takeNewWaits(): Wait[] | undefined {
    return this.#waits?.takeUnstored();
  }

  get hasChanges(): boolean {
    return this.#changes.size > 0;
  }

  #withNotes(path: StepPath, before: StepRecord, record: StepRecord): StepRecord {
    if (!before.details?.notes && record.attempts === before.attempts) return record;
    const notes = notesToCarry(before, record, this.host.now());
    const isAnotherPart = notes && !before.details?.notes && partOf(path) !== undefined;
    return isAnotherPart && ++this.#notedParts > NOTED_PARTS ? record : withNotes(record, notes);
  }

  /** A durable tool may hand a credential to a call, and then a schema or a hook may quote it. */
  #withRedactedError(record: StepRecord): StepRecord {
    const { details } = record;
    if (!this.keyring || details?.error === undefined) return record;
    return { ...record, details: { ...details, error: this.keyring.redactText(details.error) } };
  }

  #withCredentials(path: StepPath, record: StepRecord): StepRecord {
    const { keyring, pathByCredential } = this;
    for (const name of keyring?.names ?? [])
      if (!pathByCredential.has(name)) pathByCredential.set(name, path);
    if (pathByCredential.size === 0) return record;
    const credentials = [...pathByCredential.keys()].filter((name) => pathByCredential.get(name) === path);
    return credentials.length > 0 ? { ...record, details: { ...record.details, credentials } } : record;
  }

  takeChanges(): StepChanges {
    const changes = this.#changes;
    this.#changes = new Map();
    return changes;
  }

  commit(): Promise<void> {
    return this.host.checkpoint(this.takeChanges(), this.takeNewWaits());
  }

  interrupt(why: Interruption): void {
    if (this.#interruption && INTERRUPTIONS.indexOf(why) <= INTERRUPTIONS.indexOf(this.#interruption)) return;
    this.#interruption = why;
    if (why !== 'draining') this.stopper.stop(new DOMException(`the run was ${why}`, 'AbortError'));
  }

  /** Lets the current steps end, and then fails the run. */
  fail(failure: Failed): void {
    this.#failure ??= failure;
  }

  get interruption(): Interruption | undefined {
    return this.#interruption;
  }

  /** Set once no further tool may be called. */
  halt(): Halt | undefined {
    switch (this.#interruption) {
      case undefined:
        return this.#failure;
      case 'lost':
        return { kind: 'lost' };
      case 'cancelled':
        return { kind: 'cancelled', reason: 'cancelled' };
      case 'draining':
      case 'abandoned':
      case 'timed out':
        return this.#failure ?? { kind: 'parked', until: 0, reason: 'handed_back' };
    }
  }
}
