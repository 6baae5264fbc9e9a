import { fractionOf } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { STRINGS } from '../change/commands.ts';
import { joinColumns, numberIn, splitColumns, textIn } from '../columns.ts';
import { countRuns } from '../runs/run-counts.ts';
import { addJob, clearTimer, deliverAt } from './outbox.ts';

// The one life cycle of a run, a rewake's fire and an alert: claimed, held, perhaps taken over, and released.
// The record is the fence: a holder whose lease ran out may still write, until another has replaced it.

export interface Work {
  id: string;
  pool: string;
  /** Its own id, or that of a task whose runs must not overlap. */
  leaseName: string;
  /** The token of the worker that has it. */
  holder?: string;
  /** From when any worker may claim it. */
  due?: number;
  /** Since it last moved on. */
  takeovers: number;
  /** When another worker may take it over, once its holder has been given up for dead. */
  takeoverAt?: number;
  /** Why its holder is asked to stop. */
  cancel?: string;
  /** What its own kind keeps. */
  columns: readonly (string | number | undefined)[];
}

/** What workers have found about the code that some work needs. */
export interface MissingCode {
  name?: string;
  /** Since when no live worker may have had it. */
  since?: number;
  /** The fingerprints of the runtimes that lack it. */
  lacking?: string[];
}

/** How a worker shows that it has some work. */
export interface Hold {
  readonly id: string;
  readonly token: string;
  /** The record as the holder last saw it, which spares a read. */
  record?: string;
  /** The same, before it was encoded. */
  work?: Readonly<Work>;
}

/** `cancelled` is still held, but asked to stop. */
export type Standing = 'held' | 'cancelled' | 'lost';

export interface Kept extends Pick<Hold, 'record' | 'work'> {
  standing: Standing;
}

const TAKEOVER_PAGE = 200;

/** A token starts with its process's nonce. */
export const NONCE_LENGTH = 12;

/** The key that says that a token's process is alive, though its event loop is blocked. */
export function stallKeyOf(keys: Reader['keys'], token: string): string {
  return keys.stalled + token.slice(0, NONCE_LENGTH);
}

export function newWork(id: string, pool: string, columns: Work['columns'] = []): Work {
  return {
    id,
    pool,
    leaseName: id,
    holder: undefined,
    due: undefined,
    takeovers: 0,
    takeoverAt: undefined,
    cancel: undefined,
    columns,
  };
}

export function encodeWork({
  id,
  pool,
  leaseName,
  holder,
  due,
  takeovers,
  takeoverAt,
  cancel,
  columns,
}: Work): string {
  return joinColumns([
    pool,
    leaseName === id ? '' : leaseName,
    holder,
    due,
    takeovers || '',
    takeoverAt,
    cancel,
    ...columns,
  ]);
}

export function decodeWork(id: string, record: string): Work {
  const columns = splitColumns(record);
  return {
    id,
    pool: columns[0] ?? '',
    leaseName: textIn(columns[1]) ?? id,
    holder: textIn(columns[2]),
    due: numberIn(columns[3]),
    takeovers: numberIn(columns[4]) ?? 0,
    takeoverAt: numberIn(columns[5]),
    cancel: textIn(columns[6]),
    columns: columns.slice(7),
  };
}

export function loadWork(reader: Reader, id: string): Work | undefined {
  const record = reader.field(reader.keys.work, id);
  return record === undefined ? undefined : decodeWork(id, record);
}

/** Returns the record as it is stored. */
export function saveWork(change: Change, work: Work): string {
  const record = encodeWork(work);
  change.setField(change.keys.work, work.id, record);
  return record;
}

/** Undefined if another worker has replaced this one, which must then write nothing. */
export function loadHeld(change: Change, { id, token, record, work: known }: Hold): Work | undefined {
  if (record !== undefined) change.assume(change.keys.work, id, record);
  const stored = change.field(change.keys.work, id);
  if (stored === undefined) return undefined;
  const work = known && stored === record ? { ...known } : decodeWork(id, stored);
  return work.holder === token ? work : undefined;
}

/** Whether its holder has let the lease run out. One whose event loop is only blocked still has it. */
export function hasLapsed(reader: Reader, { id, holder }: Work): boolean {
  if (holder === undefined || (reader.score(reader.keys.deadlines, id) ?? 0) >= reader.now) return false;
  return reader.get(stallKeyOf(reader.keys, holder)) === undefined;
}

export function standingOf({ cancel }: Work): Standing {
  return cancel === undefined ? 'held' : 'cancelled';
}

function extendLease(change: Change, { id, leaseName }: Work, token: string, onlyIfAbsent: boolean): void {
  const { keys, settings, now } = change;
  change.set(keys.lease + leaseName, token, { millis: settings.lease, onlyIfAbsent });
  change.addMember(keys.deadlines, id, now + settings.lease);
}

/** Takes the lease with `SET NX`, if it is free. The caller saves the work. */
export function acquire(change: Change, work: Work, token: string): boolean {
  const key = change.keys.lease + work.leaseName;
  change.assume(STRINGS, key, null);
  if (change.get(key) !== undefined) return false;
  extendLease(change, work, token, true);
  work.holder = token;
  work.due = work.takeoverAt = undefined;
  return true;
}

/** Takes work that is due, or whose holder was given up for dead. The caller saves it. */
export function claim(change: Change, work: Work, token: string): boolean {
  const isTakeover = work.holder !== undefined;
  if (isTakeover ? !mayTakeOver(change, work) : work.due === undefined || !change.hasCome(work.due))
    return false;
  if (!acquire(change, work, token)) {
    // A lease can outlive its deadline by the time that its commit was on the way.
    lookAgainSoon(change, work);
    return false;
  }
  if (isTakeover) {
    work.takeovers += 1;
    countRuns(change, 'takeovers', 1);
  }
  return true;
}

/** Only once the holder has been given up on, which the lack of a deadline shows. */
function mayTakeOver(change: Change, work: Work): boolean {
  if (change.score(change.keys.deadlines, work.id) !== undefined) return false;
  const { takeoverAt = change.now, takeovers } = work;
  const isLastChance = takeovers > 0 && takeovers === change.settings.maxTakeovers - 2;
  // A dead worker's stalled jobs all come back together, which must not undo the spreading of takeovers.
  if (takeoverAt <= change.now && (!isLastChance || takeLastChance(change, work.id, takeoverAt))) return true;
  lookAgainSoon(change, work);
  return false;
}

function lookAgainSoon(change: Change, { id, pool, takeoverAt = 0 }: Work): void {
  const soon = change.now + 1 + randomDelay(change, id, change.settings.lease / 10);
  deliverAt(change, pool, id, Math.max(takeoverAt, soon));
}

function randomDelay({ now }: Change, id: string, below: number): number {
  return Math.floor(fractionOf(`${id} ${now}`) * below);
}

/**
 * Work on its last takeover goes one at a time, so that a tool which crashes its worker cannot take the same
 * bystanders with it to the end. The wait is bounded, because the step ahead may be a long one.
 */
function takeLastChance(change: Change, id: string, waitingSince: number): boolean {
  const { keys, settings, now } = change;
  const patience = 10 * settings.lease;
  const ahead = change.get(keys.lastChance);
  const isTaken =
    ahead !== undefined &&
    change.peek(
      () => Boolean(loadWork(change, ahead)?.takeovers) && (change.score(keys.deadlines, ahead) ?? 0) > now,
    );
  if (isTaken) return now >= waitingSince + patience;
  change.set(keys.lastChance, id, { millis: patience });
  return true;
}

/** Extends a lease, or takes it back for a late holder that nobody replaced. */
export function renewLease(change: Change, hold: Hold): Kept {
  const work = loadHeld(change, hold);
  if (!work) return { standing: 'lost' };
  extendLease(change, work, hold.token, false);
  return { standing: standingOf(work), record: change.field(change.keys.work, hold.id), work };
}

/** Frees its lease and its timer. The caller saves or deletes it. */
export function release(change: Change, work: Work): void {
  if (work.holder !== undefined) {
    change.delete(change.keys.lease + work.leaseName);
    change.removeMember(change.keys.deadlines, work.id);
  }
  clearTimer(change, work.pool, work.id, work.due);
  work.holder = work.due = work.takeoverAt = undefined;
}

export function deleteWork(change: Change, work: Work): void {
  release(change, work);
  change.setField(change.keys.work, work.id, undefined);
}

/** Lets go of it until `due`. The caller saves it. */
export function makeDue(change: Change, work: Work, due: number, priority?: number): void {
  release(change, work);
  work.due = due;
  deliverAt(change, work.pool, work.id, due, priority);
}

/** Workers call this often, so a gap between calls may have been an outage, in which no holder could renew. */
function hasBeenReachableForALease(change: Change): boolean {
  const { keys, settings, now } = change;
  const [since, last] = change.peek(() =>
    ['since', 'last'].map((name) => Number(change.field(keys.reachable, name) ?? 0)),
  );
  const isUnbroken = now - (last ?? 0) <= settings.lease / 2;
  if (!isUnbroken) change.send('HMAX', keys.reachable, 'since', String(now));
  change.send('HMAX', keys.reachable, 'last', String(now));
  return isUnbroken && now - (since ?? now) >= settings.lease;
}

/** Gives work whose holder's deadline has passed to the fleet, each in a job of its own. */
export function offerTakeovers(change: Change): { offered: number; hasMore: boolean } {
  const { keys, settings, now } = change;
  const expired = hasBeenReachableForALease(change)
    ? change.scored(keys.deadlines, { max: now - 1, limit: TAKEOVER_PAGE })
    : [];
  let offered = 0;
  for (const [id] of expired) {
    const work = loadWork(change, id);
    const holder = work?.holder;
    if (holder !== undefined && change.peek(() => change.get(stallKeyOf(keys, holder)))) {
      change.addMember(keys.deadlines, id, now + Math.ceil(settings.lease / 6));
      continue;
    }
    change.removeMember(keys.deadlines, id);
    offered += 1;
    if (!work) continue;
    // Work that was hit twice may be crashing its worker, so it is spread wide, away from its bystanders.
    const delay = randomDelay(change, id, work.takeovers > 0 ? 2 * settings.lease : settings.lease / 10);
    saveWork(change, { ...work, takeoverAt: now + delay });
    addJob(change, { pool: work.pool, workIds: [id], priority: 0, delay });
  }
  return { offered, hasMore: expired.length === TAKEOVER_PAGE };
}
