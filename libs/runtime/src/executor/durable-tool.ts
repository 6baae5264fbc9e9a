import { formatDuration, messageOf, nameSchema, parseInput, quote } from '@tickwright/core';
import { StepFailedError } from '../tool-errors.ts';
import type { DurableContext, DurableTool } from '../tool.ts';
import { CallContext } from './call-context.ts';
import { redactResult, thrown } from './call-tool.ts';
import { type Attempt, type DurableSetting, durableCalls } from './durable-calls.ts';
import type { Execution, ToolCall } from './execution.ts';
import { parkedFor } from './open-waits.ts';
import {
  type CallFailure,
  type CallResult,
  type Failed,
  type Halt,
  type Outcome,
  type Parked,
  type StepRecord,
  failed,
  failureOf,
  hasFailed,
  hasUnknownPart,
  isFinished,
  labelOfPart,
} from './outcomes.ts';
import { ReplayedProgress } from './replayed-progress.ts';
import { ResultQueue } from './result-queue.ts';
import { completeStep } from './settle-step.ts';
import {
  type StepPath,
  ancestorsOf,
  callKey,
  callKeyOf,
  callPath,
  isPart,
  isWithin,
  parentOf,
  placeOf,
} from './step-path.ts';
import { APPROVAL_TIMEOUT } from './wait-steps.ts';

// A durable tool's `run` is entered from its start each time that its run goes on. A call that cannot go on now gives a
// promise that never settles, so no `catch` or `finally` sees a wait, and the parked function is ordinary garbage.

export interface Entrance extends DurableSetting {
  about: ToolCall;
  context: CallContext;
}

type Ending = CallResult | { halt: Halt };

interface Settle {
  resolve: (ending: Ending) => void;
  reject: (error: unknown) => void;
}

interface Call {
  name: string;
  path: StepPath;
  resolve(value: never): void;
  reject(error: Error): void;
}

const callNameSchema = nameSchema(200);
const CAUSES_READ = 20;

/** Resolves once the tool has ended or must wait, and none of its calls is in progress. */
export async function enterDurable(entrance: Entrance, tool: DurableTool, input: unknown): Promise<Ending> {
  const { execution, about } = entrance;
  let entered: Promise<Ending> | undefined;
  const enter = (): Promise<Ending> => (entered ??= new Entry(entrance).run(tool, input));
  const uneventful: CallResult = { kind: 'done', value: undefined };
  void execution.host.observeCall?.(about, () =>
    enter().then(
      (ending) => ('halt' in ending ? uneventful : ending),
      () => uneventful,
    ),
  );
  return enter();
}

function hasEnded(record: StepRecord | undefined): record is StepRecord {
  return isFinished(record) || hasFailed(record);
}

/** One stretch of a durable tool, from the start of `run` until it ends or parks. */
class Entry {
  readonly #entrance: Entrance;
  readonly #execution: Execution;
  readonly #path: StepPath;
  /** Those of earlier entries too. */
  readonly #pathByKey = new Map<string, StepPath>();
  readonly #namesUsed = new Set<string>();
  readonly #results = new ResultQueue();
  /** The calls that wait, each with the way to stop its timer. */
  readonly #parked = new Map<Parked, () => void>();
  readonly #pathByError = new Map<unknown, StepPath>();
  /** The failed calls whose errors the tool has had since it last began a call. */
  readonly #thrown: StepPath[] = [];
  readonly #progress: ReplayedProgress;
  #nextIndex = 0;
  #lastOrder = 0;
  #working = 0;
  #lookUps = 0;
  #writes = 0;
  /** What `run` gave. */
  #result: CallResult | undefined;
  /** What ends the tool whatever its code does. Only the calls that have begun go on. */
  #stop: Halt | undefined;
  #stopGapTimer: (() => void) | undefined;
  #isReviewDue = false;
  /** Unset once the entry is over. */
  #settle: Settle | undefined;

  constructor(entrance: Entrance) {
    this.#entrance = entrance;
    this.#execution = entrance.execution;
    this.#path = entrance.about.path;
    this.#progress = new ReplayedProgress(entrance.context);
    this.#readRecords();
  }

  #readRecords(): void {
    const unordered: [StepPath, number][] = [];
    for (const [path, record] of this.#execution.records) {
      if (!isWithin(path, this.#path)) continue;
      // A child that is only queued has no record of its own yet.
      const call = record.details?.queuedFor ?? path;
      const { index, name } = placeOf(call);
      if (name === undefined || parentOf(call) !== this.#path) continue;
      this.#pathByKey.set(callKeyOf(call), call);
      this.#progress.expectCall(name);
      this.#nextIndex = Math.max(this.#nextIndex, index + 1);
      const { order } = record.details ?? {};
      if (order !== undefined) this.#lastOrder = Math.max(this.#lastOrder, order);
      else if (hasEnded(record) && record.status !== 'unknown')
        unordered.push([path, record.completedAt ?? 0]);
    }
    // These were ended from outside, since the last entry.
    for (const [path] of unordered.sort((a, b) => a[1] - b[1])) this.#orderOf(path);
  }

  #orderOf(path: StepPath): number {
    const order = this.#execution.records.get(path)?.details?.order;
    if (order !== undefined) return order;
    this.#execution.amend(path, { order: ++this.#lastOrder });
    return this.#lastOrder;
  }

  run(tool: DurableTool, input: unknown): Promise<Ending> {
    const ended = new Promise<Ending>((resolve, reject) => (this.#settle = { resolve, reject }));
    this.#execution.stopper.calls.add(this.#interrupt);
    this.#reviewSoon();
    new Promise((resolve) => resolve(tool.run(input, this.#makeContext()))).then(
      (value) => this.#noteResult(() => ({ kind: 'done', value })),
      (error: unknown) => this.#noteResult(() => this.#failureOf(error)),
    );
    return ended;
  }

  #makeContext(): DurableContext {
    const { context } = this.#entrance;
    const { credential: lookUp } = context;
    // The one wait outside a call that the context itself offers must not be taken for idleness.
    const credential: typeof lookUp = (name, request) => {
      this.#lookUps += 1;
      return lookUp(name, request).finally(() => {
        this.#lookUps -= 1;
        this.#reviewSoon();
      });
    };
    const progress = (data: unknown): void => this.#progress.report(data, this.#working > 0);
    for (const [name, value] of Object.entries({ credential, progress }))
      Object.defineProperty(context, name, { value, enumerable: true, configurable: true });
    const calls = durableCalls(this.#entrance, (...call) => this.#call(...call));
    return CallContext.forTool(Object.assign(context, calls)) as unknown as DurableContext;
  }

  readonly #interrupt = (reason: Error): void => {
    CallContext.abort(this.#entrance.context, reason);
    this.#reviewSoon();
  };

  #noteResult(resultOf: () => CallResult): void {
    if (!this.#settle || this.#result) return;
    this.#result = redactResult(this.#execution.keyring, resultOf());
    if (this.#result.kind === 'done') this.#progress.flush();
    this.#reviewSoon();
  }

  #call(given: unknown, prepare: () => Attempt, waitKind?: string): Promise<never> {
    const promise = new Promise<never>((resolve, reject) => {
      const named = this.#settle && !this.#result ? this.#name(given, waitKind) : undefined;
      if (!named) return;
      const call = { ...named, resolve, reject };
      this.#endGap();
      this.#progress.noteCall(call.name);
      const { records } = this.#execution;
      if (hasEnded(records.get(call.path))) return this.#conclude(call);
      const attempt = prepare();
      if (records.has(call.path)) return void this.#attempt(call, attempt);
      // A result that is waiting may end the tool, as an event does that wins a race against a loop.
      this.#results.afterResults(() => {
        if (this.#mayBeginCall()) void this.#attempt(call, attempt);
      });
    });
    // The tool may await it later, or never, and an unhandled rejection would end the worker.
    promise.catch(() => undefined);
    return promise;
  }

  /** A bad name stops the tool, since a loop that caught the error would meet it again for ever. */
  #name(given: unknown, waitKind: string | undefined): Pick<Call, 'name' | 'path'> | undefined {
    const { keyring, host } = this.#execution;
    const { maxDurableCalls, maxDepth } = host.settings;
    const refuse = (reason: string, error: string): undefined => void this.#stopWith(failed(reason, error));
    let name: string;
    try {
      name = parseInput(callNameSchema, given, ['name']);
      if (keyring) name = keyring.redactText(name);
    } catch (error) {
      return refuse('invalid_name', `a call's ${messageOf(error)}`);
    }
    if (this.#namesUsed.has(name))
      return refuse(
        'invalid_name',
        `the name ${quote(name)} is used twice; give each call its own, such as with the number of its turn`,
      );
    this.#namesUsed.add(name);
    const key = callKey(name, waitKind);
    const known = this.#pathByKey.get(key);
    if (known !== undefined) return { name, path: known };
    if (this.#pathByKey.size >= maxDurableCalls)
      return refuse(
        'too_many_calls',
        `${quote(name)} is past the limit of ${maxDurableCalls} calls of a durable tool; go on in another run`,
      );
    if (this.#nextIndex === 0 && ancestorsOf(this.#path).length >= maxDepth)
      return refuse('too_many_calls', `durable tools nest deeper than the limit of ${maxDepth} levels`);
    const path = callPath(this.#path, this.#nextIndex++, key);
    this.#pathByKey.set(key, path);
    return { name, path };
  }

  #mayBeginCall(): boolean {
    this.#reviewSoon();
    if (this.#isCutOff) return false;
    const excess = this.#execution.bytes.excess();
    if (excess) this.#stopWith(excess);
    if (this.#stop) return false;
    this.#passOverThrown();
    return true;
  }

  /** The tool has gone on from these errors, so a resume must give it the same ones. */
  #passOverThrown(): void {
    for (const path of this.#thrown.splice(0))
      if (!isFinished(this.#execution.records.get(path))) this.#execution.amend(path, { isPassedOver: true });
  }

  async #attempt(call: Call, attempt: Attempt): Promise<void> {
    const execution = this.#execution;
    this.#working += 1;
    this.#endGap();
    let outcome: Outcome;
    try {
      outcome = await execution.host.inTurn(() => execution.halt() ?? attempt(call.path));
    } catch (error) {
      return this.#close()?.reject(error);
    }
    execution.bytes.releaseParams(call.path);
    this.#working -= 1;
    this.#reviewSoon();
    if (outcome.kind === 'parked') this.#park(outcome, () => void this.#attempt(call, attempt));
    else if (
      outcome.kind === 'done' ||
      (outcome.kind === 'failed' && hasEnded(execution.records.get(call.path)))
    )
      this.#conclude(call);
    else this.#stopWith(outcome);
  }

  /** A retry, a sleep or a permit is waited for here, for as long as another call is at work. */
  #park(given: Parked, goOn: () => void): void {
    const { host } = this.#execution;
    const parked = { ...given };
    const wake = (): void => {
      if (this.#stop ?? this.#result ?? this.#execution.halt()) return;
      this.#parked.get(parked)?.();
      if (this.#parked.delete(parked)) goOn();
    };
    this.#parked.set(parked, host.startTimer(Math.max(0, parked.until - host.now()), wake));
    void parked.woken?.then(wake);
  }

  /** Hands a call's recorded end to the tool, unless its outcome is unknown. */
  #conclude(call: Call): void {
    const { records } = this.#execution;
    const { name, path } = call;
    const record = records.get(path) as StepRecord;
    const isFailure = record.status === 'failed';
    if (record.status === 'unknown' || (isFailure && record.details?.parts && hasUnknownPart(records, path)))
      return this.#stopWith(failureOf(record, `${labelOfPart(path, 'calls')}: `));
    if (record.details?.reason === APPROVAL_TIMEOUT)
      return this.#stopWith({ kind: 'cancelled', reason: APPROVAL_TIMEOUT });
    this.#reviewSoon();
    this.#results.add(this.#orderOf(path), () => {
      if (this.#isCutOff) return;
      if (!isFailure) return call.resolve(JSON.parse(record.output ?? 'null') as never);
      const { reason, error: message } = failureOf(record);
      const error = new StepFailedError(name, reason, message);
      this.#pathByError.set(error, path);
      this.#thrown.push(path);
      call.reject(error);
    });
  }

  /** The calls whose errors end the tool are the ones that a resume makes again. */
  #failureOf(error: unknown): CallFailure {
    const failure = thrown(error);
    const chain = [error];
    for (const link of chain) {
      const path = this.#pathByError.get(link);
      if (path !== undefined) this.#execution.amend(path, { isPassedOver: undefined });
      if (link instanceof Error && chain.length < CAUSES_READ)
        chain.push(link.cause, ...(link instanceof AggregateError ? (link.errors as unknown[]) : []));
    }
    if (error instanceof StepFailedError)
      return { ...failure, reason: error.reason, error: `call ${quote(error.step)}: ${error.message}` };
    // Nothing outside a call has an effect, so there is nothing to be in doubt about.
    return failure.kind === 'unknown' ? { ...failure, kind: 'retry', reason: 'step_failed' } : failure;
  }

  #stopWith(halt: Halt): void {
    if (!this.#stop || (this.#stop.kind === 'failed' && halt.kind !== 'failed')) this.#stop = halt;
    this.#reviewSoon();
  }

  #endGap(): void {
    this.#stopGapTimer?.();
    this.#stopGapTimer = undefined;
  }

  /** By the end of a turn the tool has made every call that its last result led to. */
  #reviewSoon(): void {
    if (this.#isReviewDue || !this.#settle) return;
    this.#isReviewDue = true;
    this.#execution.host.afterThisTurn(() => {
      this.#isReviewDue = false;
      if (this.#settle) this.#review();
    });
  }

  /** Whether the tool is to be told nothing more. */
  get #isCutOff(): boolean {
    return !this.#settle || this.#result !== undefined || this.#execution.stopper.reason !== undefined;
  }

  #review(): void {
    const { host, hasChanges } = this.#execution;
    const mustWait = this.#parked.size > 0 && this.#lookUps === 0;
    if (this.#working === 0 && (this.#isCutOff || this.#stop || mustWait)) {
      // A write that finds no room is made again, which must be before the run is let go.
      if (this.#writes === 0) this.#end();
      return;
    }
    // Mostly a result shares a write with the mark on the next call. This one has no next call to wait for.
    if (hasChanges) this.#write();
    if (this.#working === 0) this.#stopGapTimer ??= host.startTimer(this.#entrance.timeout, this.#timeOut);
  }

  #write(): void {
    this.#writes += 1;
    this.#execution.commit().then(
      () => {
        this.#writes -= 1;
        this.#reviewSoon();
      },
      (error: unknown) => this.#close()?.reject(error),
    );
  }

  readonly #timeOut = (): void => {
    const error = `timed out after ${formatDuration(this.#entrance.timeout)} between two calls`;
    this.#noteResult(() => ({ kind: 'retry', reason: 'timeout', error }));
    CallContext.abort(this.#entrance.context, new DOMException(error, 'TimeoutError'));
  };

  #end(): void {
    const ending = this.#ending();
    const { resolve, reject } = this.#close() as Settle;
    // A wait that has yet to be stored must begin, so that the end of the tool can end it.
    if ('halt' in ending || this.#execution.waits.within(this.#path).length === 0) resolve(ending);
    else this.#execution.commit().then(() => resolve(ending), reject);
  }

  #ending(): Ending {
    const [execution, stop, result] = [this.#execution, this.#stop, this.#result];
    const halt = execution.halt();
    if (halt && halt.kind !== 'parked') return { halt };
    if (stop && stop.kind !== 'failed') return { halt: stop };
    // A tool that was interrupted may have ended because of its signal.
    if (!stop && halt && (!result || execution.stopper.reason)) return { halt };
    if (!stop && !result)
      return { halt: [...this.#parked.keys()].reduce((a, b) => (b.until < a.until ? b : a)) };

    if (!result) this.#passOverThrown();
    const failure = stop ?? (result?.kind === 'done' ? this.#leaveUnfinishedCalls() : undefined);
    const ending = failure ? { ...failure, kind: 'permanent' as const } : (result as CallResult);
    // A child that was cancelled halfway could not go on after a resume, so the failure waits for it.
    const child = execution.waits.within(this.#path).find(({ kind }) => kind === 'child');
    return child && ending.kind !== 'done' ? { halt: parkedFor(child) } : ending;
  }

  /** For a tool that has returned. A call that an earlier entry left in doubt still stops it, though it is no longer made. */
  #leaveUnfinishedCalls(): Failed | undefined {
    const execution = this.#execution;
    const { records, waits } = execution;
    const left = [...records].filter(
      ([path, record]) =>
        isWithin(path, this.#path) && isPart(path) && !isFinished(record) && record.status !== 'failed',
    );
    const [doubted] = left.find(([, { status, details }]) => status !== 'waiting' && !details?.parts) ?? [];
    if (doubted !== undefined)
      return failed(
        'outcome_unknown',
        `${labelOfPart(doubted, 'calls')} was begun, and its outcome is unknown`,
      );
    for (const [path] of left) if (!waits.at(path)) completeStep(execution, path, { status: 'skipped' });
    return undefined;
  }

  #close(): Settle | undefined {
    const settle = this.#settle;
    this.#settle = undefined;
    this.#endGap();
    for (const stopTimer of this.#parked.values()) stopTimer();
    this.#parked.clear();
    this.#execution.stopper.calls.delete(this.#interrupt);
    CallContext.end(this.#entrance.context);
    return settle;
  }
}
