import { SYSTEM_OWNER, splitRuntimeId } from '@tickwright/core';
import { emit } from '../activity.ts';
import type { Change, Reader } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { numberIn } from '../columns.ts';
import { awaitEvent, endEventWait } from '../events/event-waits.ts';
import { createdAtOf, isId, microsOf } from '../ids.ts';
import { withinQuota } from '../storage/budget.ts';
import { deleteWork, loadWork } from '../work/leases.ts';
import { clearTimer, deliverAt } from '../work/outbox.ts';
import type { EnvelopeDraft } from './envelope-draft.ts';
import {
  type EnvelopeRecord,
  isPending,
  loadEnvelope,
  removeEnvelope,
  saveEnvelope,
} from './envelope-record.ts';

// The life of an envelope outside its fires. The quota counts the runtime's index of pending ones, so a place in it
// cannot be freed twice. The index of names sorts `name \t owner \t runtime \t id`.

const PAGE_SIZE = 100;

function namePrefixOf({ name, owner, runtime }: Pick<EnvelopeRecord, 'name' | 'owner' | 'runtime'>): string {
  return `${name}\t${owner}\t${runtime}\t`;
}

export function hookIndexOf({ keys }: Pick<Reader, 'keys'>, runtime: string, hookId: string): string {
  return `${keys.hookPending}${splitRuntimeId(runtime).base}\t${hookId}`;
}

function pendingIndexesOf(change: Change, { owner, runtime, hookId }: EnvelopeRecord): string[] {
  const { keys } = change;
  return [
    keys.pending,
    keys.ownerPending + owner,
    keys.runtimePending + runtime,
    hookIndexOf(change, runtime, hookId),
  ];
}

/** `members` are those of a JSON object, joined as text because they may be large and are already written. */
export function announce(change: Change, type: string, envelope: EnvelopeRecord, members: string): void {
  const { id, name = id, about } = envelope;
  emit(change, type, envelope, { fields: `{"envelopeId":${JSON.stringify(name)},${about},${members}}` });
}

function announceStatus(change: Change, type: string, envelope: EnvelopeRecord): void {
  announce(change, type, envelope, `"status":"${envelope.status}","attempt":${envelope.attempt}`);
}

/** Returns the record as it is stored. */
export function arm(change: Change, id: string, { record, body, due, event }: EnvelopeDraft): string {
  const { keys, now } = change;
  const deadline = 'at' in due ? due.at : createdAtOf(id) + due.after;
  const { since = microsOf(id) / 1000, firstScheduledAt = createdAtOf(id) } = record;
  const envelope: EnvelopeRecord = {
    ...record,
    id,
    status: 'pending',
    due: deadline,
    since,
    firstScheduledAt,
  };
  const early = event && awaitEvent(change, { ...envelope, ...event, deadline });
  for (const index of [keys.envelopes, ...pendingIndexesOf(change, envelope)]) change.addMember(index, id);
  if (envelope.name !== undefined) change.addMember(keys.envelopeNames, namePrefixOf(envelope) + id);
  deliverAt(change, envelope.pool, id, early ? now : deadline);
  announceStatus(change, 'rewake.scheduled', envelope);
  return saveEnvelope(change, envelope, body);
}

function leavePending(change: Change, envelope: EnvelopeRecord): void {
  for (const index of pendingIndexesOf(change, envelope)) change.removeMember(index, envelope.id);
}

/** The caller announces and saves it. */
export function endEnvelope(
  change: Change,
  envelope: EnvelopeRecord,
  status: EnvelopeRecord['status'],
): void {
  if (isPending(envelope)) leavePending(change, envelope);
  if (envelope.kind === 'event') endEventWait(change, envelope.id);
  envelope.status = status;
  envelope.endedAt = change.now;
  envelope.due = envelope.fire = undefined;
  change.addMember(change.keys.envelopeExpiries, envelope.id, change.now);
  indexEnded(change, envelope);
}

/** An ended envelope is history, which gives way when its owner needs room. */
export function indexEnded(change: Change, { id, owner }: EnvelopeRecord): void {
  if (owner !== SYSTEM_OWNER) change.addMember(change.keys.ownerEndedEnvelopes + owner, id);
}

export function endAsWithdrawn(
  change: Change,
  envelope: EnvelopeRecord,
  status: 'cancelled' | 'replaced',
): void {
  endEnvelope(change, envelope, status);
  announceStatus(change, `rewake.${status}`, envelope);
}

/**
 * A hook that is being called cannot be called back, so its worker ends the envelope and lets nothing follow. Its
 * place in the quota is free at once. Returns false if there was nothing left to stop.
 */
function withdraw(change: Change, envelope: EnvelopeRecord, status: 'cancelled' | 'replaced'): boolean {
  if (!isPending(envelope)) return false;
  if (envelope.status === 'firing') {
    leavePending(change, envelope);
    envelope.withdrawn = status;
  } else {
    clearTimer(change, envelope.pool, envelope.id, envelope.due);
    endAsWithdrawn(change, envelope, status);
  }
  saveEnvelope(change, envelope);
  return true;
}

function dropName(change: Change, envelope: EnvelopeRecord): void {
  if (envelope.name !== undefined)
    change.removeMember(change.keys.envelopeNames, namePrefixOf(envelope) + envelope.id);
}

export function deleteEnded(change: Change, envelope: EnvelopeRecord): void {
  const { keys } = change;
  dropName(change, envelope);
  removeEnvelope(change, envelope);
  for (const index of [keys.envelopes, keys.envelopeExpiries, keys.ownerEndedEnvelopes + envelope.owner])
    change.removeMember(index, envelope.id);
}

function findNamesake(
  change: Change,
  { name, owner, runtime }: EnvelopeDraft['record'],
): EnvelopeRecord | undefined {
  if (name === undefined) return undefined;
  const prefix = namePrefixOf({ name, owner, runtime });
  const [entry] = change.members(change.keys.envelopeNames, {
    min: `[${prefix}`,
    max: `(${prefix}~`,
    limit: 1,
  });
  if (entry !== undefined) return loadEnvelope(change, entry.slice(prefix.length));
  const unnamed = isId('rewake', name) ? loadEnvelope(change, name) : undefined;
  return unnamed?.name === undefined && unnamed?.owner === owner && unnamed.runtime === runtime
    ? unnamed
    : undefined;
}

export function loadRewakeQuota(reader: Reader, runtime: string): number | undefined {
  const [own, inherited] = [runtime, splitRuntimeId(runtime).base].map((id) =>
    reader.field(reader.keys.rewakeQuotas, id),
  );
  return numberIn(own ?? inherited) ?? reader.settings.rewakeQuota;
}

export function setRewakeQuota(
  change: Change,
  { runtime, quota }: { runtime: string; quota: number | null },
): void {
  change.setField(change.keys.rewakeQuotas, runtime, quota?.toString());
}

/** Stores an envelope, in place of the one with the same name, owner and runtime. Returns the record as it is stored. */
export function scheduleRewake(
  change: Change,
  draft: EnvelopeDraft,
): string | { refused: 'quota'; quota: number } {
  const { runtime } = draft.record;
  const old = findNamesake(change, draft.record);
  const quota = old && isPending(old) ? undefined : loadRewakeQuota(change, runtime);
  if (quota !== undefined && !change.isBelow(membersOf(change.keys.runtimePending + runtime), quota))
    return { refused: 'quota', quota };
  return withinQuota(change, draft.record.owner, () => {
    if (old) {
      withdraw(change, old, 'replaced');
      // It is not kept, or a name that is replaced every second would fill Redis.
      (old.endedAt === undefined ? dropName : deleteEnded)(change, old);
    }
    return arm(change, change.newId('rewake'), draft);
  });
}

/** Undefined when it has been replaced or has expired. */
export function cancelRewake(change: Change, id: string): EnvelopeRecord | undefined {
  const envelope = loadEnvelope(change, id);
  if (envelope) withdraw(change, envelope, 'cancelled');
  return envelope;
}

function loadPage(
  change: Change,
  index: string,
  after: string,
  limit: number,
): { envelopes: EnvelopeRecord[]; after?: string } {
  return change.peek(() => {
    const ids = change.members(index, { min: `(${after}`, limit });
    return { envelopes: ids.flatMap((id) => loadEnvelope(change, id) ?? []), after: ids[limit - 1] };
  });
}

/** Cancels a page of a hook's pending envelopes, oldest first, so that a chain cannot slip behind the cursor. */
export function cancelHookRewakes(
  change: Change,
  { runtime, hookId, owner, after }: { runtime: string; hookId: string; owner?: string; after: string },
): { cancelled: number; after?: string } {
  const page = loadPage(change, hookIndexOf(change, runtime, hookId), after, PAGE_SIZE);
  // `agent:<name>` covers its longer forms too, since they share its hooks.
  const isExact = runtime !== splitRuntimeId(runtime).base;
  let cancelled = 0;
  for (const seen of page.envelopes) {
    if ((isExact && seen.runtime !== runtime) || (owner ?? seen.owner) !== seen.owner) continue;
    // One that fired between two reads may have chained another.
    let envelope = loadEnvelope(change, seen.id);
    while (envelope?.chained !== undefined) envelope = loadEnvelope(change, envelope.chained);
    if (envelope && withdraw(change, envelope, 'cancelled')) cancelled += 1;
  }
  return { cancelled, after: page.after };
}

/** Looks at a page of all envelopes, since ended ones have no index by owner, and deletes those of one owner. */
export function eraseEnvelopes(
  change: Change,
  { owner, after, limit }: { owner: string; after: string; limit: number },
): { erased: number; after?: string } {
  const page = loadPage(change, change.keys.envelopes, after, limit);
  const own = page.envelopes.flatMap((seen) => (seen.owner === owner && loadEnvelope(change, seen.id)) || []);
  for (const envelope of own) {
    // Without this record, the fence refuses the result of a fire that is under way.
    const work = loadWork(change, envelope.id);
    if (work) deleteWork(change, work);
    clearTimer(change, envelope.pool, envelope.id, envelope.due);
    if (envelope.endedAt === undefined) endEnvelope(change, envelope, 'cancelled');
    deleteEnded(change, envelope);
  }
  // A full page is not the end, and after a short one a chain may have added to it.
  return {
    erased: own.length,
    after: page.after ?? (own.some(({ chained }) => chained) ? page.envelopes.at(-1)?.id : undefined),
  };
}

/** Deletes a page of envelopes that ended longer ago than they are kept, and says whether there may be more. */
export function expireEnvelopes(change: Change): boolean {
  const { keys, settings, now } = change;
  const expired = change.peek(() =>
    change.scored(keys.envelopeExpiries, { max: now - settings.rewakeHistoryAge, limit: PAGE_SIZE }),
  );
  // An envelope that has ended never changes again.
  for (const envelope of change.peek(() => expired.flatMap(([id]) => loadEnvelope(change, id) ?? [])))
    deleteEnded(change, envelope);
  return expired.length === PAGE_SIZE;
}
