import { type Alert, HOUR, formatDuration, toInstant } from '@tickwright/core';
import type { Interruption } from '@tickwright/runtime';
import {
  ALERT_POOL,
  type StoredAlert,
  claimAlert,
  createdAtOf,
  dropOrphanedAlerts,
  keepAlertsOn,
  kindOf,
  releaseAlert,
} from '@tickwright/state';
import { approvalLinks } from '../operations/access/approval-links.ts';
import { instantOrNull, readTask } from '../operations/tasks/read-tasks.ts';
import type { Report } from '../queues/queues.ts';
import { type Store, inPages } from '../store/store.ts';
import { type HeldWork, type Lease, leaseEnd } from './active-leases.ts';
import type { Receiver } from './alert-receiver.ts';
import { Intake } from './intake.ts';
import { Slots } from './slots.ts';
import type { WorkerContext } from './worker-context.ts';

const LONGEST_BACKOFF = HOUR;

/** These slots are apart from those for runs, so that a slow receiver holds up only alerts. */
const ALERTS_AT_ONCE = 10;

export function alertIntakes(worker: WorkerContext, receiver: Receiver): Intake[] {
  const { store } = worker;
  const slots = new Slots(ALERTS_AT_ONCE, store.timers);
  const claim = async (id: string): Promise<HeldWork | undefined> => {
    const lease = { id, token: store.newToken(), validUntil: leaseEnd(store) };
    const alert = kindOf(id) === 'alert' ? await store.commitTo(id, claimAlert, lease) : undefined;
    return alert && new HeldAlert(store, receiver, lease, alert);
  };
  return store.lanesOf([ALERT_POOL]).map((lane) => new Intake(worker, lane, slots, claim));
}

export async function switchAlertsOn(store: Store): Promise<void> {
  await Promise.all(
    store.allPartitions().map((partition) => store.commit(keepAlertsOn, partition, undefined)),
  );
}

/** For a worker with no URL: it clears away what is left once the last worker that had one is long gone. */
export async function dropAlertsIfOff(store: Store): Promise<void> {
  for (const lane of store.lanesOf([ALERT_POOL])) {
    await inPages(async () => {
      if (!(await store.commit(dropOrphanedAlerts, lane.partition, undefined))) return false;
      store.log.warn('alerts were dropped, because no worker has had the alert URL for their whole age');
      await store.queues.dropWaiting(lane);
      return true;
    });
  }
}

/** One try at delivering an alert. A try that is cut short is simply made again, under the same `webhook-id`. */
class HeldAlert implements HeldWork {
  readonly noun = 'an alert';
  readonly lease: Lease;
  readonly #store: Store;
  readonly #receiver: Receiver;
  readonly #alert: StoredAlert;
  readonly #posting = new AbortController();

  constructor(store: Store, receiver: Receiver, lease: Lease, alert: StoredAlert) {
    this.#store = store;
    this.#receiver = receiver;
    this.lease = lease;
    this.#alert = alert;
  }

  interrupt(why: Interruption): void {
    if (why !== 'draining') this.#posting.abort(new Error('the worker let go of it'));
  }

  describe(): Omit<Report, 'outcome'> {
    return { subject: this.lease.id };
  }

  async perform(): Promise<string> {
    const { outcome, retryAt } = await this.#deliver();
    await this.#store.commitTo(this.lease.id, releaseAlert, { hold: this.lease, retryAt });
    return outcome;
  }

  async #deliver(): Promise<{ outcome: string; retryAt?: number }> {
    const store = this.#store;
    const { id } = this.lease;
    const { type, attempts } = this.#alert;
    const { alertAge, alertRetryDelay } = store.settings;
    const deadline = createdAtOf(id) + alertAge;
    if (store.now() >= deadline) {
      store.log.error(
        { alertId: id, type },
        `an alert was dropped after ${formatDuration(alertAge)} undelivered`,
      );
      return { outcome: 'dropped' };
    }
    const failure = await this.#post(JSON.stringify(await messageFor(store, id, this.#alert)));
    if (failure === undefined) return { outcome: 'delivered' };
    store.reportTrouble('an alert was not accepted and will be sent again', new Error(failure));
    const backoff = Math.min(alertRetryDelay * 2 ** (attempts - 1), LONGEST_BACKOFF);
    // Spread out, so that a receiver which comes back is not met by every alert at once.
    const delay = Math.round(backoff * (1 + store.timers.random() / 4));
    return { outcome: `to be retried: ${failure}`, retryAt: Math.min(store.now() + delay, deadline) };
  }

  #post(body: string): Promise<string | undefined> {
    const { alertTimeout } = this.#store.settings;
    const stopTimer = this.#store.timers.start(alertTimeout, () => {
      this.#posting.abort(new Error(`no answer within ${formatDuration(alertTimeout)}`));
    });
    return this.#receiver.post(this.lease.id, body, this.#posting.signal).finally(stopTimer);
  }
}

async function messageFor(store: Store, id: string, { type, data }: StoredAlert): Promise<Alert> {
  const { firstTick, lastTick, expiresAt, ...rest } = data;
  const task = rest.taskId === undefined ? undefined : await readTask(store, rest.taskId);
  return {
    type,
    timestamp: toInstant(createdAtOf(id)),
    data: {
      ...rest,
      taskName: task?.definition.name,
      taskKey: task?.record.key,
      links: rest.approvalId === undefined ? undefined : await approvalLinks(store, rest.approvalId),
      firstTick: instantOrNull(firstTick) ?? undefined,
      lastTick: instantOrNull(lastTick) ?? undefined,
      expiresAt: instantOrNull(expiresAt) ?? undefined,
    },
  };
}
