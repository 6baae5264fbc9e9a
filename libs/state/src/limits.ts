import type { ToolLimit } from '@tickwright/runtime';
import type { Change, Reader } from './change/change.ts';
import type { Command } from './change/commands.ts';
import { fieldsOf, membersOf, membersScored } from './change/ranges.ts';
import { parseOptional } from './columns.ts';
import { loadOverrides } from './tasks/owners.ts';
import { clearTimer, deliverAt } from './work/outbox.ts';

// A limit hands out permits to runs of any partition. Room goes to a waiting run as a reservation, and the caller then
// wakes that run in its own partition. The owners who wait take turns, and each has a queue of its own, oldest run first.

/** What a limit allows. An owner's number is not here, because it is read from the owner's record. */
export type Rule = { pool: string } & ({ owner: string } | ({ runtime: string; tool: string } & ToolLimit));

/** `permit` is a run's id, a space and a step's path. The path is empty in a permit for the whole run. */
export interface Permit {
  limit: string;
  permit: string;
  token: string;
}

export interface Room {
  /** The runs to wake. */
  reserved: string[];
  hasMore: boolean;
}

interface Limit {
  id: string;
  /** Undefined for a limit that has been forgotten. */
  pool?: string;
  concurrency: number;
  rate?: { max: number; per: number };
}

const RESERVATION_PAGE = 50;
const REVIEW_PAGE = 200;

/** The newest rule that was given holds. */
function loadLimit(change: Change, id: string, given?: Rule): Limit {
  const stored = change.field(change.keys.limitRules, id);
  if (given && stored !== JSON.stringify(given)) {
    change.setField(change.keys.limitRules, id, JSON.stringify(given));
    if (stored === undefined) change.addMember(change.keys.limits, id, change.now);
  }
  const rule = given ?? parseOptional<Rule>(stored);
  const { concurrency = Infinity, rate } =
    rule && 'owner' in rule ? { ...loadOverrides(change, rule.owner), rate: undefined } : (rule ?? {});
  return { id, pool: rule?.pool, concurrency, rate };
}

function queueOf({ keys }: Reader, { id }: Limit, owner?: string): string {
  return keys.waitQueue + (owner === undefined ? id : `${id}:${owner}`);
}

function firstInQueue(change: Change, limit: Limit, owner: string): string | undefined {
  return change.members(queueOf(change, limit, owner), { limit: 1 })[0];
}

function nextOwner(change: Change, limit: Limit): string | undefined {
  return change.scored(queueOf(change, limit), { limit: 1 })[0]?.[0];
}

function sendToBack(change: Change, limit: Limit, owner: string): void {
  change.addMember(queueOf(change, limit), owner, change.newSerial());
}

function leaveQueue(change: Change, limit: Limit, run: string, owner: string): void {
  if (change.score(queueOf(change, limit, owner), run) === undefined) return;
  change.removeMember(queueOf(change, limit, owner), run);
  if (firstInQueue(change, limit, owner) === undefined) change.removeMember(queueOf(change, limit), owner);
}

function callsInWindow({ keys, now }: Change, { id }: Limit, per: number): Command {
  return membersScored(keys.calls + id, { min: now - per + 1 });
}

function hasRoomInRate(change: Change, limit: Limit, taken: number): boolean {
  return !limit.rate || change.isBelow(callsInWindow(change, limit, limit.rate.per), limit.rate.max - taken);
}

/** Whether there is room beyond what is `taken` by reservations. */
function hasRoom(change: Change, limit: Limit, taken: number): boolean {
  const hasPermit =
    limit.concurrency === Infinity ||
    change.isBelow(fieldsOf(change.keys.permits + limit.id), limit.concurrency - taken);
  return hasRoomInRate(change, limit, taken) && hasPermit;
}

function countReservations(change: Change, { id }: Limit): number {
  return change.count(membersOf(change.keys.reservations + id));
}

/** Returns whether the run had one. */
function dropReservation(change: Change, { id }: Limit, run: string): boolean {
  const hadOne = change.score(change.keys.reservations + id, run) !== undefined;
  if (hadOne) change.removeMember(change.keys.reservations + id, run);
  return hadOne;
}

/** No permit comes back to say that a rate has room again, so the limit has a timer of its own. */
function awaitRate(change: Change, { id, pool, rate }: Limit): void {
  const { keys, now } = change;
  if (!rate || pool === undefined) return;
  const timer = change.score(keys.timers + pool, id);
  const [oldest] = change.peek(() => change.scored(keys.calls + id, { min: now - rate.per + 1, limit: 1 }));
  if (!oldest || (timer ?? Infinity) <= oldest[1] + rate.per) return;
  clearTimer(change, pool, id, timer);
  deliverAt(change, pool, id, oldest[1] + rate.per);
}

function forgetIfIdle(change: Change, { id, pool }: Limit): void {
  const { keys } = change;
  const isIdle =
    change.isBelow(fieldsOf(keys.permits + id), 1) && change.isBelow(membersOf(keys.reservations + id), 1);
  if (pool === undefined || !isIdle) return;
  change.setField(keys.limitRules, id, undefined);
  change.removeMember(keys.limits, id);
  clearTimer(
    change,
    pool,
    id,
    change.peek(() => change.score(keys.timers + pool, id)),
  );
}

/** Ends every change to a limit. */
function reserveRoom(change: Change, limit: Limit): Room {
  const reserved: string[] = [];
  for (let owner = nextOwner(change, limit); owner !== undefined; owner = nextOwner(change, limit)) {
    const taken = countReservations(change, limit);
    if (!hasRoom(change, limit, taken)) {
      if (!hasRoomInRate(change, limit, taken)) awaitRate(change, limit);
      return { reserved, hasMore: false };
    }
    const run = firstInQueue(change, limit, owner);
    if (reserved.length === RESERVATION_PAGE || run === undefined)
      return { reserved, hasMore: run !== undefined };
    sendToBack(change, limit, owner);
    change.removeMember(queueOf(change, limit, owner), run);
    if (firstInQueue(change, limit, owner) === undefined) change.removeMember(queueOf(change, limit), owner);
    dropReservation(change, limit, run);
    change.addMember(change.keys.reservations + limit.id, run);
    reserved.push(run);
  }
  forgetIfIdle(change, limit);
  return { reserved, hasMore: false };
}

/** Gives a run a permit, or a place in the wait queue. Nobody passes those who wait. */
export function takePermit(
  change: Change,
  request: Permit & { rule: Rule; run: string; owner: string },
): Room & { isGranted: boolean } {
  const { keys, now } = change;
  const { permit, token, run, owner } = request;
  const limit = loadLimit(change, request.limit, request.rule);
  const permits = keys.permits + limit.id;
  // A run's new holder succeeds to the permit of the last one.
  const hadPermit = change.field(permits, permit) !== undefined;
  if (hadPermit) change.setField(permits, permit, undefined);
  const isItsTurn = dropReservation(change, limit, run) || hadPermit;
  const isGranted = isItsTurn
    ? hasRoom(change, limit, 0)
    : nextOwner(change, limit) === undefined && hasRoom(change, limit, countReservations(change, limit));

  if (isGranted) {
    leaveQueue(change, limit, run, owner);
    change.setField(permits, permit, token);
  } else {
    if (firstInQueue(change, limit, owner) === undefined) sendToBack(change, limit, owner);
    change.addMember(queueOf(change, limit, owner), run);
  }
  if (isGranted && limit.rate) {
    change.addMember(keys.calls + limit.id, change.newId('call'), now);
    // A commit that is still on its way counts a window that began a little earlier.
    change.send('ZREMRANGEBYSCORE', keys.calls + limit.id, '-inf', String(now - 2 * limit.rate.per));
    change.send('PEXPIRE', keys.calls + limit.id, String(limit.rate.per));
  }
  return { ...reserveRoom(change, limit), isGranted };
}

/** Takes a permit back, unless it has passed to another holder. */
export function returnPermit(change: Change, { limit, permit, token }: Permit): Room {
  const permits = change.keys.permits + limit;
  if (change.field(permits, permit) === token) change.setField(permits, permit, undefined);
  return reserveRoom(change, loadLimit(change, limit));
}

/** Withdraws a run's reservation and, given its owner, its place in the wait queue. */
export function stopWaiting(
  change: Change,
  { limit: id, run, owner }: { limit: string; run: string; owner?: string },
): Room {
  const limit = loadLimit(change, id);
  dropReservation(change, limit, run);
  if (owner !== undefined) leaveQueue(change, limit, run, owner);
  return reserveRoom(change, limit);
}

/** Reserves the room that time or a changed rule has made. */
export function refreshLimit(change: Change, { limit, rule }: { limit: string; rule?: Rule }): Room {
  return reserveRoom(change, loadLimit(change, limit, rule));
}

/** Hands one worker the limits that are due for review, and hides them from the others until the next. */
export function takeLimitsToReview(
  change: Change,
  interval: number,
): { limits: { id: string; rule: Rule }[]; hasMore: boolean } {
  const { keys, now } = change;
  const due = change.peek(() => change.scored(keys.limits, { max: now, limit: REVIEW_PAGE }));
  const limits = due.flatMap(([id]) => {
    change.send('ZADD', keys.limits, 'XX', String(now + interval), id);
    const rule = parseOptional<Rule>(change.peek(() => change.field(keys.limitRules, id)));
    return rule ? [{ id, rule }] : [];
  });
  return { limits, hasMore: due.length === REVIEW_PAGE };
}

export function forgetCancelledWaiter(change: Change, entry: string): void {
  change.removeMember(change.keys.cancelledWaiters, entry);
}
