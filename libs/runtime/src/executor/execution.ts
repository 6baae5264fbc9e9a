import type { Routine, Schedule, Settings, Tickwright } from '@tickwright/core';
import type { Logger } from 'pino';
import type { Keyring } from '../credentials/keyring.ts';
import type { Runtime } from '../runtime.ts';
import type { CallResult } from './call-tool.ts';
import type { Halt, Slot, StepChanges, StepRecord } from './outcomes.ts';
import type { Permits } from './permits.ts';
import type { State } from './state-values.ts';
import type { HookServices } from './step-hooks.ts';

export interface RunSpec {
  runId: string;
  taskId: string;
  owner: string;
  runtimeId: string;
  tick: number;
  routine: Routine;
  task: { name: string; schedule: Schedule };
  taskKey?: string;
}

export interface ToolCall {
  tool: string;
  slot: Slot;
  attempt: number;
}

/** What the executor needs from wherever it runs: a worker, or a test. */
export interface RunHost {
  readonly settings: Settings;
  readonly log: Logger;
  readonly hookServices: HookServices;
  /** A host that has no fleet to share a tool with applies no limits. */
  readonly permits?: Permits;
  now(): number;
  startTimer(delay: number, fire: () => void): () => void;
  /** Stores the changes. A host that learns of a cancel or a lost lease interrupts the execution before this resolves. */
  checkpoint(changes: StepChanges): Promise<void>;
  /** By this process's own monotonic clock, which also runs while it is frozen. */
  holdsLease(): boolean;
  renewLease(): Promise<void>;
  /** For metrics and spans. It must make the call at once, because the lease has just been checked. */
  observeCall?(about: ToolCall, call: () => Promise<CallResult>): Promise<CallResult>;
  /** A host with no store has none. */
  tickwrightFor?(owner: string, runtimeId: string): Tickwright;
}

/** In rising order of force. `draining` lets current steps end; the others abort them. */
const INTERRUPTIONS = ['draining', 'abandoned', 'cancelled', 'lost'] as const;
export type Interruption = (typeof INTERRUPTIONS)[number];

/** One worker's stretch of one run: its step records, and whether it may go on. */
export class Execution {
  readonly run: RunSpec;
  readonly runtime: Runtime;
  readonly host: RunHost;
  readonly records: Map<Slot, StepRecord>;
  /** The calls in progress, each with the way to abort it. */
  readonly calls = new Set<(why: Interruption) => void>();
  /** The slot that the claim marked as started, which saves the first checkpoint. */
  markedByClaim: Slot | undefined;
  outputBytes = 0;
  /** Made when a tool first needs it. */
  keyring: Keyring | undefined;
  /** The task's state as this run first saw it. */
  state: State | undefined;

  #changes: StepChanges = new Map();
  #interruption: Interruption | undefined;

  constructor(run: RunSpec, runtime: Runtime, host: RunHost, records = new Map<Slot, StepRecord>()) {
    this.run = run;
    this.runtime = runtime;
    this.host = host;
    this.records = records;
    for (const { output, details } of records.values())
      this.outputBytes += Buffer.byteLength(output ?? details?.held?.output ?? '');
  }

  /** Kept until the next write, so that the end of one step and the mark on the next share it. */
  record(slot: Slot, record: StepRecord | undefined): void {
    if (record) this.records.set(slot, record);
    else this.records.delete(slot);
    this.#changes.set(slot, record);
  }

  takeChanges(): StepChanges {
    const changes = this.#changes;
    this.#changes = new Map();
    return changes;
  }

  commit(): Promise<void> {
    return this.host.checkpoint(this.takeChanges());
  }

  interrupt(why: Interruption): void {
    if (this.#interruption && INTERRUPTIONS.indexOf(why) <= INTERRUPTIONS.indexOf(this.#interruption)) return;
    this.#interruption = why;
    if (why !== 'draining') for (const abort of this.calls) abort(why);
  }

  /** Set once no further tool may be called. */
  halt(): Halt | undefined {
    switch (this.#interruption) {
      case undefined:
        return undefined;
      case 'lost':
        return { kind: 'lost' };
      case 'cancelled':
        return { kind: 'cancelled', reason: 'cancelled' };
      case 'draining':
      case 'abandoned':
        return { kind: 'parked', until: 0, reason: 'handed_back' };
    }
  }
}
