import {
  type Envelope,
  type FireOutcome,
  type JsonObject,
  type RewakeInput,
  messageOf,
  parseInput,
  rewakeInputSchema,
} from '@tickwright/core';
import { type Stage, classifyFailure, refireHook } from '@tickwright/runtime';
import {
  type EnvelopeBody,
  type EnvelopeDraft,
  type EnvelopeRecord,
  type Fire,
  type FireEnding,
  type Firing,
  afterFailure,
  afterResult,
  draftEnvelope,
  idFloor,
  refiredPartOf,
  showEnvelope,
} from '@tickwright/state';

interface Pending {
  record: EnvelopeRecord;
  body: EnvelopeBody;
  stopTimer?: () => void;
}

/** Keeps envelopes in place of Redis. What follows from a fire is decided by the workers' own code. */
export class MemoryRewakes {
  readonly pending = new Set<Pending>();
  readonly fires: FireOutcome[] = [];
  readonly #stage: Stage;
  #armed = 0;

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  schedule(owner: string, input: RewakeInput): Envelope {
    const checked = parseInput(rewakeInputSchema, input);
    const { runtime, hookId } = checked;
    const identity = { owner, runtime, pool: this.#stage.runtime.info.pool, hookId, attempt: 1 };
    const { record, body } = this.#arm(draftEnvelope(this.#stage, identity, checked, checked));
    return showEnvelope(record, body);
  }

  async fireAllDue(): Promise<void> {
    // An envelope that a fire chains joins the set, and is reached in this same pass.
    for (const envelope of this.pending) {
      const fire = this.#dueFire(envelope);
      if (!fire) continue;
      envelope.stopTimer?.();
      this.pending.delete(envelope);
      this.#settle(envelope, await this.#call(envelope, fire));
    }
  }

  #arm({ record, body, due }: EnvelopeDraft): Pending {
    const now = this.#stage.now();
    const envelope: Pending = {
      record: {
        ...record,
        id: `${idFloor('rewake', now)}_${this.#armed++}`,
        status: 'pending',
        since: now,
        firstScheduledAt: record.firstScheduledAt ?? now,
      },
      body: JSON.parse(body) as EnvelopeBody,
    };
    this.#wait(envelope, 'at' in due ? due.at : now + due.after);
    return envelope;
  }

  /** The timer only makes the clock stop there. */
  #wait(envelope: Pending, due: number): void {
    envelope.record.due = due;
    envelope.stopTimer = this.#stage.clock.startTimer(due - this.#stage.now(), () => undefined);
    this.pending.add(envelope);
  }

  #dueFire({ record, body: { trigger } }: Pending): Fire | undefined {
    const { fire, kind, used, due = 0 } = record;
    const now = this.#stage.now();
    const event =
      !fire &&
      'event' in trigger &&
      this.#stage.oldestMatch(trigger.event.type, trigger.event.key, used, trigger.fromOwner === true);
    if (event) return { cause: 'event', dueAt: now, event: event.id };
    if (due > now) return undefined;
    return fire ?? { cause: kind === 'event' ? 'timeout' : kind, dueAt: due };
  }

  async #call({ record, body }: Pending, fire: Fire): Promise<FireEnding> {
    const { runtime, log } = this.#stage;
    const lease: Firing = {
      record: { ...record, fire },
      body,
    };
    const payload: JsonObject = { ...body.payload, ...this.#stage.payloadOf(fire.event) };
    try {
      const result = await refireHook(runtime, refiredPartOf(record, body), { ...fire, payload }, { log });
      return afterResult(this.#stage, lease, result);
    } catch (error) {
      const failure = { ...classifyFailure(error), error: messageOf(error) };
      return afterFailure(
        this.#stage,
        lease,
        failure,
        runtime.hooks.find(record.hookId)?.idempotent ?? false,
      );
    }
  }

  #settle(envelope: Pending, settlement: FireEnding): void {
    const { record } = envelope;
    if (settlement.outcome) this.fires.push(settlement.outcome);
    if ('again' in settlement) {
      record.fire = settlement.again.fire;
      this.#wait(envelope, settlement.again.due);
    } else if (settlement.nextDue !== undefined) {
      record.fire = undefined;
      record.attempt += 1;
      this.#wait(envelope, settlement.nextDue);
    } else if (settlement.chain) this.#arm(settlement.chain);
  }
}
