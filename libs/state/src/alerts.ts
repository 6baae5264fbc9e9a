import type { Alert } from '@tickwright/core';
import type { Change, Reader } from './change/change.ts';
import { OVERHEAD, charge } from './storage/charges.ts';
import {
  type Hold,
  type Work,
  claim,
  deleteWork,
  loadHeld,
  loadWork,
  makeDue,
  newWork,
  saveWork,
} from './work/leases.ts';
import { dropJob } from './work/outbox.ts';

// An alert is work in a pool of its own, which only workers that have the URL serve. Those workers keep a key set,
// so every process gives the same answer to whether alerts are on.

/** No runtime's pool can have this name. */
export const ALERT_POOL = '_alerts';
const DROP_PAGE = 200;

type Times = 'firstTick' | 'lastTick' | 'expiresAt';
/** Its times are in milliseconds, and the task's name is added when it is sent. */
export type AlertData = Omit<Alert['data'], Times> & Partial<Record<Times, number>>;

export interface StoredAlert {
  type: Alert['type'];
  data: AlertData;
  attempts: number;
}

export function alertColumns({ type, data, attempts }: StoredAlert): Work['columns'] {
  return [type, JSON.stringify(data), attempts];
}

function alertIn({ columns: [type, data, attempts] }: Work): StoredAlert {
  return {
    type: type as Alert['type'],
    data: JSON.parse(String(data)) as AlertData,
    attempts: Number(attempts),
  };
}

/** With -1 it gives the bytes back. */
export function chargeAlert(change: Change, work: Work, sign: 1 | -1): void {
  const bytes = OVERHEAD.alert + Buffer.byteLength(String(work.columns[1]));
  charge(change, alertIn(work).data.owner, 'runs', sign * bytes);
}

export function areAlertsOn(reader: Reader): boolean {
  return reader.get(reader.keys.alertsOn) !== undefined;
}

/** They stay on for as long as an alert may wait, so that none is lost while the workers that send them are replaced. */
export function keepAlertsOn(change: Change): void {
  const { alertAge, lease } = change.settings;
  change.set(change.keys.alertsOn, '1', { millis: Math.max(alertAge, lease) });
}

/** Returns whether alerts are on. */
export function raiseAlert(change: Change, type: Alert['type'], data: AlertData): boolean {
  if (!areAlertsOn(change)) return false;
  const work = newWork(change.newId('alert'), ALERT_POOL, alertColumns({ type, data, attempts: 0 }));
  makeDue(change, work, change.now);
  saveWork(change, work);
  chargeAlert(change, work, 1);
  change.addMember(change.keys.alerts, work.id);
  return true;
}

export function claimAlert(change: Change, { id, token }: Hold): StoredAlert | undefined {
  const work = loadWork(change, id);
  if (!work || !claim(change, work, token)) return undefined;
  const alert = alertIn(work);
  alert.attempts += 1;
  saveWork(change, { ...work, columns: alertColumns(alert) });
  return alert;
}

/** Lets go of an alert until `retryAt`, or for good. */
export function releaseAlert(change: Change, { hold, retryAt }: { hold: Hold; retryAt?: number }): void {
  const work = loadHeld(change, hold);
  if (!work) return;
  if (retryAt === undefined) return deleteAlert(change, work);
  makeDue(change, work, retryAt);
  saveWork(change, { ...work, takeovers: 0 });
}

function deleteAlert(change: Change, work: Work): void {
  deleteWork(change, work);
  chargeAlert(change, work, -1);
  change.removeMember(change.keys.alerts, work.id);
}

function loadPage(change: Change, after: string, limit: number): { ids: string[]; alerts: Work[] } {
  const ids = change.peek(() => change.members(change.keys.alerts, { min: `(${after}`, limit }));
  return { ids, alerts: ids.flatMap((id) => loadWork(change, id) ?? []) };
}

/** Once alerts are off, deletes a page of those that nobody is left to send. Returns whether there were any. */
export function dropOrphanedAlerts(change: Change): boolean {
  if (areAlertsOn(change)) return false;
  const { alerts } = loadPage(change, '', DROP_PAGE);
  const jobs = change.scored(change.keys.outbox + ALERT_POOL, { limit: DROP_PAGE });
  for (const work of alerts) deleteAlert(change, work);
  for (const [id] of jobs) dropJob(change, ALERT_POOL, id);
  return alerts.length + jobs.length > 0;
}

/** Looks at a page of the alerts that are still to be sent, and deletes those about one owner. */
export function eraseAlerts(
  change: Change,
  { owner, after, limit }: { owner: string; after: string; limit: number },
): { erased: number; after?: string } {
  const { ids, alerts } = loadPage(change, after, limit);
  const own = alerts.filter((work) => alertIn(work).data.owner === owner);
  for (const work of own) deleteAlert(change, work);
  return { erased: own.length, after: ids[limit - 1] };
}
