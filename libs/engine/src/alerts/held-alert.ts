import { HOUR, formatDuration, messageOf } from '@tickwright/core';
import { type Interruption, startTimer } from '@tickwright/runtime';
import { type Lease, leaseEnd } from '../guard/lease.ts';
import { createdAtOf, partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import type { Crew } from '../worker/crew.ts';
import type { Holding } from '../worker/holdings.ts';
import type { Claimed, Report } from '../worker/intake.ts';
import { type StoredAlert, messageFor } from './message.ts';
import type { Receiver } from './receiver.ts';

const LONGEST_BACKOFF = HOUR;

type ClaimedAlert = StoredAlert & { attempt: number };

const claimScript = defineScript<{ id: string; token: string }, ClaimedAlert | 'nothing'>('claim-alert');
const settleScript = defineScript<{ id: string; token: string; retryAt?: number }, 'settled' | 'lost'>(
  'settle-alert',
);

export async function claimAlert(crew: Crew, receiver: Receiver, id: string): Promise<Claimed | undefined> {
  const { store } = crew;
  const lease = { id, token: store.newToken(), validUntil: leaseEnd(store) };
  const alert = await store.run(claimScript, partitionOfId(id), { id, token: lease.token });
  return alert === 'nothing'
    ? undefined
    : () => new HeldAlert(crew, receiver, { ...lease, ...alert }).perform();
}

/** One try at delivering an alert. A try that is cut short is simply made again, under the same `webhook-id`. */
class HeldAlert implements Holding {
  readonly lease: Lease & ClaimedAlert;
  readonly #crew: Crew;
  readonly #receiver: Receiver;
  readonly #posting = new AbortController();

  constructor(crew: Crew, receiver: Receiver, lease: Lease & ClaimedAlert) {
    this.#crew = crew;
    this.#receiver = receiver;
    this.lease = lease;
  }

  interrupt(why: Interruption): void {
    if (why !== 'draining') this.#posting.abort(new Error('the worker let go of it'));
  }

  async perform(): Promise<Report> {
    const { holdings, store } = this.#crew;
    const { id, token } = this.lease;
    holdings.add(this);
    try {
      const { outcome, retryAt } = await this.#deliver();
      await store.run(settleScript, partitionOfId(id), { id, token, retryAt });
      return { subject: id, outcome };
    } catch (error) {
      store.reportTrouble('an alert could not be recorded and will be taken over', error);
      return { subject: id, outcome: `interrupted: ${messageOf(error)}` };
    } finally {
      holdings.remove(this);
    }
  }

  async #deliver(): Promise<{ outcome: string; retryAt?: number }> {
    const { store } = this.#crew;
    const { id, type, attempt } = this.lease;
    const { alertAge, alertRetryDelay } = store.settings;
    const deadline = createdAtOf(id) + alertAge;
    if (store.now() >= deadline) {
      store.log.error(
        { alertId: id, type },
        `an alert was dropped after ${formatDuration(alertAge)} undelivered`,
      );
      return { outcome: 'dropped' };
    }
    const failure = await this.#post(JSON.stringify(await messageFor(store, id, this.lease)));
    if (failure === undefined) return { outcome: 'delivered' };
    store.reportTrouble('an alert was not accepted and will be sent again', new Error(failure));
    const backoff = Math.min(alertRetryDelay * 2 ** (attempt - 1), LONGEST_BACKOFF);
    // Spread out, so that a receiver which comes back is not met by every alert at once.
    const delay = Math.round(backoff * (1 + Math.random() / 4));
    return { outcome: `to be retried: ${failure}`, retryAt: Math.min(store.now() + delay, deadline) };
  }

  #post(body: string): Promise<string | undefined> {
    const { alertTimeout } = this.#crew.store.settings;
    const stopTimer = startTimer(alertTimeout, () => {
      this.#posting.abort(new Error(`no answer within ${formatDuration(alertTimeout)}`));
    });
    return this.#receiver.post(this.lease.id, body, this.#posting.signal).finally(stopTimer);
  }
}
