import { type JsonObject, formatDuration, messageOf, quote } from '@tickwright/core';
import {
  type Interruption,
  type Runtime,
  Stopper,
  WORKER_LOST_ERROR,
  classifyFailure,
  refireHook,
} from '@tickwright/runtime';
import {
  type FireClaim,
  type FireEnding,
  afterFailure,
  afterResult,
  claimFire,
  endFire,
  giveUp,
  outcomeOfError,
  parseOptional,
  refiredPartOf,
} from '@tickwright/state';
import type { Report } from '../queues/queues.ts';
import { type HeldWork, type Lease, leaseEnd } from './active-leases.ts';
import { handBackForCode } from './missing-code.ts';
import type { WorkerContext } from './worker-context.ts';

/** A fire in this worker's hands, from its claim until it ends or is lost. */
export class HeldFire implements HeldWork {
  readonly noun = 'a rewake';
  readonly lease: Lease;
  readonly #worker: WorkerContext;
  readonly #claim: FireClaim;
  readonly #stopper = new Stopper();
  #interruption: Interruption | undefined;

  static async claim(worker: WorkerContext, id: string): Promise<HeldFire | undefined> {
    const { store } = worker;
    const validUntil = leaseEnd(store);
    const claimed = await store.commitTo(id, claimFire, { id, token: store.newToken() });
    return claimed && new HeldFire(worker, claimed, validUntil);
  }

  private constructor(worker: WorkerContext, claim: FireClaim, validUntil: number) {
    this.#worker = worker;
    this.#claim = claim;
    this.lease = Object.assign(claim.hold, { validUntil });
  }

  interrupt(why: Interruption): void {
    this.#interruption = why;
    if (why !== 'draining') this.#stopper.stop(new DOMException(WORKER_LOST_ERROR, 'AbortError'));
  }

  isCalling(): boolean {
    return this.#stopper.calls.size > 0;
  }

  describe(): Omit<Report, 'outcome'> {
    return { subject: this.lease.id, owner: this.#claim.firing.record.owner };
  }

  async perform(): Promise<string> {
    return this.#report(await this.#fire());
  }

  async #fire(): Promise<FireEnding> {
    const { firing } = this.#claim;
    const { store, runtimes, leases } = this.#worker;
    const { record, body } = firing;
    const { fire } = record;
    if (record.withdrawn) return this.#handBack(true);
    const runtime = runtimes.resolve(record.runtime);
    const hook = runtime?.hooks.find(record.hookId);
    if (!runtime || hook?.event !== body.hookEvent) return this.#handBackOrDrop();
    if (fire.isUnknown && !hook.idempotent) return giveUp(store, firing, WORKER_LOST_ERROR, true);
    if ((fire.takeovers ?? 0) >= store.settings.maxTakeovers)
      return giveUp(
        store,
        firing,
        `${fire.takeovers} workers were lost in this fire; its hook may be crashing them`,
        true,
      );

    const payload = fire.event
      ? { ...body.payload, ...parseOptional<JsonObject>(this.#claim.payload) }
      : body.payload;
    // Fencing stops a thawed worker's writes, but not its calls. Nothing may be awaited between this check and the call.
    while (!leases.isValid(this.lease) && !this.#interruption) await leases.renew(this);
    return this.#interruption ? this.#handBack(false) : this.#call(runtime, payload, hook.idempotent);
  }

  async #call(runtime: Runtime, payload: JsonObject, idempotent: boolean): Promise<FireEnding> {
    const { firing } = this.#claim;
    const { store } = this.#worker;
    const { cause, dueAt } = firing.record.fire;
    const stopper = this.#stopper;
    const envelope = refiredPartOf(firing.record, firing.body);
    try {
      const result = await refireHook(
        runtime,
        envelope,
        { cause, payload, dueAt },
        { stopper, log: store.log, startTimer: (delay, fire) => store.timers.start(delay, fire) },
      );
      return afterResult(store, firing, result);
    } catch (error) {
      if (stopper.reason) return this.#handBack(true);
      return afterFailure(store, firing, { ...classifyFailure(error), error: messageOf(error) }, idempotent);
    }
  }

  async #handBackOrDrop(): Promise<FireEnding> {
    const { firing } = this.#claim;
    const { fire, hookId, pool, runtime } = firing.record;
    const handBack = await handBackForCode(this.#worker, { pool, runtime, missing: fire.missing });
    if (handBack) return { again: { due: handBack.due, fire: { ...fire, missing: handBack.missing } } };
    const wait = formatDuration(this.#worker.store.settings.missingHookWait);
    const error = `for ${wait} no worker had the ${firing.body.hookEvent} hook ${quote(hookId)} of ${runtime}`;
    return { status: 'dropped', outcome: outcomeOfError(firing, error, fire.isUnknown) };
  }

  /** Whoever claims it next decides whether a call that was cut short may be made again. */
  #handBack(wasCutShort: boolean): FireEnding {
    const { fire } = this.#claim.firing.record;
    const due = this.#worker.store.now();
    if (!wasCutShort) return { again: { due, fire } };
    return {
      again: { due, fire: { ...fire, isUnknown: true } },
      outcome: outcomeOfError(this.#claim.firing, WORKER_LOST_ERROR, true),
    };
  }

  async #report(ending: FireEnding): Promise<string> {
    const { store } = this.#worker;
    const { id } = this.lease;
    const { record } = this.#claim.firing;
    const { outcome } = ending;
    const status = await store.commitTo(id, endFire, { claim: this.#claim, ending });
    const fields = { envelopeId: record.name ?? id, hookId: record.hookId, attempt: record.attempt };
    if (status === 'lost') {
      store.log.warn(fields, 'another worker took this rewake over');
      return 'taken over';
    }
    if (outcome?.dropped)
      store.log.warn({ ...fields, dropped: outcome.dropped }, 'a chained rewake was dropped');
    if ('again' in ending) return outcome ? 'to be retried' : 'handed back';
    store.log[outcome?.error ? 'warn' : 'info'](
      outcome?.error ? { ...fields, error: outcome.error } : fields,
      `rewake ${ending.status}`,
    );
    return ending.status;
  }
}
