import { type EnvelopeStatus, type JsonObject, messageOf } from '@tickwright/core';
import { type Interruption, type Runtime, Stopper, classifyFailure, refireHook } from '@tickwright/runtime';
import { readEventPayload } from '../events/event-payload.ts';
import { partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import type { Crew } from '../worker/crew.ts';
import type { Holding } from '../worker/holdings.ts';
import type { Report } from '../worker/intake.ts';
import type { RewakeLease } from './claim-rewake.ts';
import { refiredPartOf } from './envelope-record.ts';
import { handBackOrDrop } from './missing-hook.ts';
import { type Settlement, afterFailure, afterResult, giveUp, outcomeOfError } from './settlement.ts';

const WORKER_LOST = 'the worker was lost during the call';

type SettleItem = Omit<Settlement, 'outcome'> & {
  id: string;
  token: string;
  outcome?: string;
  dropped?: string[];
};

const settleScript = defineScript<SettleItem, EnvelopeStatus | 'lost'>('settle-fire');

/** A fire in this worker's hands, from its claim until it is settled or lost. */
export class HeldRewake implements Holding {
  readonly lease: RewakeLease;
  readonly #crew: Crew;
  readonly #stopper = new Stopper();
  #interruption: Interruption | undefined;

  constructor(crew: Crew, lease: RewakeLease) {
    this.#crew = crew;
    this.lease = lease;
  }

  interrupt(why: Interruption): void {
    this.#interruption = why;
    if (why !== 'draining') this.#stopper.stop(new DOMException(WORKER_LOST, 'AbortError'));
  }

  async perform(): Promise<Report> {
    const { holdings, store } = this.#crew;
    let outcome: string;
    holdings.add(this);
    try {
      outcome = await this.#settle(await this.#fire());
    } catch (error) {
      store.reportTrouble('a rewake could not be recorded and will be taken over', error);
      outcome = `interrupted: ${messageOf(error)}`;
    }
    holdings.remove(this);
    return { subject: this.lease.id, owner: this.lease.record.owner, outcome };
  }

  async #fire(): Promise<Settlement> {
    const { lease } = this;
    const { store, runtimes, holdings } = this.#crew;
    const { record, body } = lease;
    const { fire } = record;
    if (record.withdrawn) return this.#handBack(true);
    const runtime = runtimes.resolve(record.runtime);
    const hook = runtime?.hooks.find(record.hookId);
    if (!runtime || hook?.event !== body.hookEvent)
      return handBackOrDrop(store, lease, runtime?.info.version);
    if (fire.isUnknown && !hook.idempotent) return giveUp(store, lease, WORKER_LOST, true);
    if ((fire.takeovers ?? 0) >= store.settings.maxTakeovers)
      return giveUp(
        store,
        lease,
        `${fire.takeovers} workers were lost in this fire; its hook may be crashing them`,
        true,
      );

    const payload = fire.event ? { ...body.payload, ...(await this.#payloadOf(fire.event)) } : body.payload;
    // Fencing stops a thawed worker's writes, but not its calls. Nothing may be awaited between this check and the call.
    while (performance.now() >= lease.validUntil && !this.#interruption) await holdings.renew(this);
    return this.#interruption ? this.#handBack(false) : this.#call(runtime, payload, hook.idempotent);
  }

  async #payloadOf(eventId: string): Promise<JsonObject> {
    const json = await readEventPayload(this.#crew.store, partitionOfId(this.lease.id), eventId);
    if (json === null) throw new Error(`the payload of ${eventId} is gone`);
    return JSON.parse(json) as JsonObject;
  }

  async #call(runtime: Runtime, payload: JsonObject, idempotent: boolean): Promise<Settlement> {
    const { lease } = this;
    const { store } = this.#crew;
    const { cause, dueAt } = lease.record.fire;
    const stopper = this.#stopper;
    const envelope = refiredPartOf(lease.record, lease.body);
    try {
      const result = await refireHook(
        runtime,
        envelope,
        { cause, payload, dueAt },
        { stopper, log: store.log },
      );
      return afterResult(store, lease, result);
    } catch (error) {
      if (stopper.reason) return this.#handBack(true);
      return afterFailure(store, lease, { ...classifyFailure(error), error: messageOf(error) }, idempotent);
    }
  }

  /** Whoever claims it next decides whether a call that was cut short may be made again. */
  #handBack(wasCutShort: boolean): Settlement {
    const { fire } = this.lease.record;
    const due = this.#crew.store.now();
    if (!wasCutShort) return { again: { due, fire } };
    return {
      again: { due, fire: { ...fire, isUnknown: true } },
      outcome: outcomeOfError(this.lease, WORKER_LOST, true),
    };
  }

  async #settle(settlement: Settlement): Promise<string> {
    const { store } = this.#crew;
    const { id, token, record } = this.lease;
    const { outcome } = settlement;
    const status = await store.run(settleScript, partitionOfId(id), {
      id,
      token,
      dropped: outcome?.dropped?.map((each) => JSON.stringify(each).slice(1, -1)),
      ...settlement,
      outcome: outcome && JSON.stringify(outcome),
    });
    const fields = { envelopeId: record.name ?? id, hookId: record.hookId, attempt: record.attempt };
    if (status === 'lost') {
      store.log.warn(fields, 'another worker took this rewake over');
      return 'taken over';
    }
    if (outcome?.dropped)
      store.log.warn({ ...fields, dropped: outcome.dropped }, 'a chained rewake was dropped');
    if ('again' in settlement) return outcome ? 'to be retried' : 'handed back';
    store.log[outcome?.error ? 'warn' : 'info'](
      outcome?.error ? { ...fields, error: outcome.error } : fields,
      `rewake ${settlement.status}`,
    );
    return settlement.status;
  }
}
