import type { Lane } from '../delivery/queues.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';
import type { Crew } from '../worker/crew.ts';
import { Intake } from '../worker/intake.ts';
import { Slots } from '../worker/slots.ts';
import { claimAlert } from './held-alert.ts';
import type { Receiver } from './receiver.ts';

/** Also in alert.lua. No runtime's pool can have this name. */
const ALERT_POOL = '_alerts';
/** Apart from the slots for runs, so that a slow receiver holds up only alerts. */
const ALERTS_AT_ONCE = 10;
const PAGE_SIZE = 200;

const dropScript = defineScript<{ limit: number }, { dropped: number }>('drop-alerts');

export function alertLanes(store: Store): Lane[] {
  return store.allPartitions().map((partition) => ({ partition, pool: ALERT_POOL }));
}

export async function alertLanesInUse(store: Store): Promise<Lane[]> {
  return (await store.redis.exists(store.keys(0).alertsOn)) ? alertLanes(store) : [];
}

export function alertIntakes(crew: Crew, receiver: Receiver): Intake[] {
  const slots = new Slots(ALERTS_AT_ONCE);
  return alertLanes(crew.store).map(
    (lane) => new Intake(crew.store, lane, slots, (id) => claimAlert(crew, receiver, id)),
  );
}

/** They stay on for as long as an alert may wait, so that none is lost while the workers that send them are replaced. */
export async function keepAlertsOn(store: Store): Promise<void> {
  const { redis, settings } = store;
  const span = Math.max(settings.alertAge, settings.lease);
  await Promise.all(store.allPartitions().map((each) => redis.set(store.keys(each).alertsOn, 1, 'PX', span)));
}

/** For a worker with no URL: it clears away what is left once the last worker that had one is long gone. */
export async function dropOrphanedAlerts(store: Store): Promise<void> {
  for (const lane of alertLanes(store)) {
    for (let dropped = PAGE_SIZE; dropped === PAGE_SIZE;) {
      ({ dropped } = await store.run(dropScript, lane.partition, { limit: PAGE_SIZE }));
      if (dropped === 0) break;
      store.log.warn('alerts were dropped, because no worker has had the alert URL for their whole age');
      await store.queues.get('runs', lane).drain(true);
    }
  }
}
