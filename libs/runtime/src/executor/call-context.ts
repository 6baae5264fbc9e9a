import { type Tickwright, executionIdOf, splitRuntimeId } from '@tickwright/core';
import type { Logger } from 'pino';
import { abortGuarded, catchListenerErrors } from '../abort-listeners.ts';
import { type BuiltInContext, KEYRING, MARK_UNSENT, ownGetters } from '../context-parts.ts';
import type { Keyring } from '../credentials/keyring.ts';
import type { StepOutputs } from '../tool.ts';
import type { Execution } from './execution.ts';
import { earlierOutputs } from './outputs.ts';
import { ProgressReporter } from './progress.ts';
import { type StepPath, idempotencyKeyOf } from './step-path.ts';

/** It refuses on use and not when it is read, so that a context can be copied anywhere. */
const NO_LIBRARY = new Proxy({} as Tickwright, {
  get(_target, name): undefined {
    if (typeof name === 'string' && !['then', 'toJSON'].includes(name))
      throw new Error('ctx.tickwright exists only on a worker');
  },
});

/** The costly members are made on first use: most tools never touch them, and a storm makes many contexts. */
export class CallContext implements BuiltInContext {
  readonly owner: string;
  readonly runtimeId: string;
  readonly discriminator: string | undefined;
  readonly taskId: string | null;
  readonly runId: string;
  readonly executionId: string;
  readonly scheduledFor: Date;
  readonly attempt: number;
  readonly idempotencyKey: string;

  readonly #execution: Execution;
  readonly #path: StepPath;
  #controller: AbortController | undefined;
  #signal: AbortSignal | undefined;
  #steps: StepOutputs | undefined;
  #log: Logger | undefined;
  #isUnsent = false;
  #progress: ProgressReporter | undefined;
  #isOver = false;

  constructor(execution: Execution, path: StepPath, attempt: number) {
    const { run } = execution;
    this.#execution = execution;
    this.#path = path;
    this.owner = run.owner;
    this.runtimeId = run.runtimeId;
    this.discriminator = splitRuntimeId(run.runtimeId).discriminator;
    this.taskId = run.taskId ?? null;
    this.runId = run.runId;
    this.executionId = executionIdOf(run.taskId, run.runId);
    this.scheduledFor = new Date(run.tick);
    this.attempt = attempt;
    this.idempotencyKey = idempotencyKeyOf(this.executionId, path);
  }

  get signal(): AbortSignal {
    return (this.#signal ??= catchListenerErrors((this.#controller ??= new AbortController()).signal, this));
  }

  get steps(): StepOutputs {
    return (this.#steps ??= earlierOutputs(this.#execution, this.#path));
  }

  get log(): Logger {
    return (this.#log ??= this[KEYRING]().guardLog(
      this.#execution.host.log.child({ taskId: this.taskId, runId: this.runId, step: this.#path }),
    ));
  }

  get credential(): BuiltInContext['credential'] {
    return async (name, request) => (await this[KEYRING]().require(name, request)).value;
  }

  get progress(): (data: unknown) => void {
    return (data) => CallContext.prepareProgress(this, data)?.();
  }

  [KEYRING](): Keyring {
    return this.#execution.openKeyring();
  }

  get tickwright(): Tickwright {
    return this.#execution.host.tickwrightFor?.(this.owner, this.runtimeId) ?? NO_LIBRARY;
  }

  [MARK_UNSENT](): () => void {
    this.#isUnsent = true;
    return () => void (this.#isUnsent = false);
  }

  /** Only the facts belong in JSON. */
  toJSON(): object {
    return { ...this };
  }

  static forTool(context: CallContext): BuiltInContext {
    return new Proxy<CallContext>(context, OWN_GETTERS);
  }

  /** Gives the way to report the value, unless the call is over. */
  static prepareProgress(context: CallContext, data: unknown): (() => void) | undefined {
    if (context.#isOver) return undefined;
    return (context.#progress ??= new ProgressReporter(context.#execution, context.#path)).prepare(data);
  }

  /** For a call whose result is about to be recorded. Its last progress goes with that. */
  static end(context: CallContext): void {
    context.#isOver = true;
    context.#progress?.end();
  }

  static hasGivenSignal(context: CallContext): boolean {
    return context.#signal !== undefined;
  }

  static pathOf(context: CallContext): StepPath {
    return context.#path;
  }

  static isUnsent(context: CallContext): boolean {
    return context.#isUnsent;
  }

  /** Static, so that a tool is not offered it. */
  static abort(context: CallContext, reason: Error): void {
    abortGuarded((context.#controller ??= new AbortController()), reason, context);
  }
}

const OWN_GETTERS = ownGetters(CallContext);
