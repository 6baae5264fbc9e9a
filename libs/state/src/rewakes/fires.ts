import type { EnvelopeStatus } from '@tickwright/core';
import type { Change } from '../change/change.ts';
import { STRINGS } from '../change/commands.ts';
import { endEventWait, eventFor } from '../events/event-waits.ts';
import { loadPayload } from '../events/stored-events.ts';
import { createdAtOf } from '../ids.ts';
import { type Hold, claim, deleteWork, loadHeld, loadWork, newWork, saveWork } from '../work/leases.ts';
import { clearTimer, deliverAt } from '../work/outbox.ts';
import {
  type EnvelopeRecord,
  type Fire,
  type Firing,
  loadEnvelope,
  loadEnvelopeBody,
  saveEnvelope,
} from './envelope-record.ts';
import { announce, arm, endAsWithdrawn, endEnvelope } from './envelopes.ts';
import type { FireEnding } from './fire-ending.ts';

/** A fire in a worker's hands, with all that the worker needs to call the hook. */
export interface FireClaim {
  readonly hold: Hold;
  readonly firing: Firing;
  /** The envelope's record as it was stored, which spares the end of the fire a read. */
  readonly envelopeRecord: string;
  /** Of the event that it holds, as JSON text. */
  readonly payload: string | undefined;
}

/** Here an event and a timeout stop racing. */
function dueFire(change: Change, { id, kind, fire, due = Infinity }: EnvelopeRecord): Fire | undefined {
  const event = kind === 'event' && !fire ? eventFor(change, id) : undefined;
  if (event !== undefined) return { cause: 'event', dueAt: createdAtOf(event), event };
  if (!change.hasCome(due)) return undefined;
  if (fire) return fire;
  if (kind === 'event') endEventWait(change, id);
  return { cause: kind === 'event' ? 'timeout' : kind, dueAt: due };
}

/** Takes an envelope that is due or holds an event, or whose holder was given up for dead. */
export function claimFire(change: Change, { id, token }: Hold): FireClaim | undefined {
  const [envelope, body] = [loadEnvelope(change, id), loadEnvelopeBody(change, id)];
  if (!envelope || !body || envelope.endedAt !== undefined) return undefined;
  const isTakeover = envelope.status === 'firing';
  const begun = isTakeover ? envelope.fire : dueFire(change, envelope);
  const work = isTakeover
    ? loadWork(change, id)
    : Object.assign(newWork(id, envelope.pool), { due: change.now });
  if (!begun || !work || !claim(change, work, token)) return undefined;

  const fire: Fire = isTakeover
    ? { ...begun, takeovers: (begun.takeovers ?? 0) + 1, isUnknown: true }
    : begun;
  const record = Object.assign(envelope, { status: 'firing' as const, fire });
  return {
    hold: { id, token, record: saveWork(change, work) },
    firing: { record, body },
    envelopeRecord: saveEnvelope(change, record),
    payload: fire.event && loadPayload(change, fire.event),
  };
}

/** Lets go of the envelope that the caller holds, and does all that follows from its fire in the same commit. */
export function endFire(
  change: Change,
  { claim: held, ending }: { claim: FireClaim; ending: FireEnding },
): EnvelopeStatus | 'lost' {
  const { id } = held.hold;
  change.assume(STRINGS, change.keys.envelope + id, held.envelopeRecord);
  const [work, envelope] = [loadHeld(change, held.hold), loadEnvelope(change, id)];
  if (!work || !envelope) return 'lost';
  deleteWork(change, work);
  // Its timeout is cleared only now, so that the way from an event to its hook is as short as it can be.
  if (envelope.kind === 'event') clearTimer(change, envelope.pool, id, envelope.due);
  if (ending.outcome) envelope.outcome = JSON.stringify(ending.outcome);
  if ('again' in ending) {
    envelope.fire = ending.again.fire;
    waitUntil(change, envelope, ending.again.due);
  } else if (envelope.kind === 'cron' && (ending.nextDue !== undefined || envelope.withdrawn)) {
    announceFire(change, envelope, ending, 'pending');
    envelope.fire = undefined;
    if (!envelope.withdrawn) envelope.attempt += 1;
    waitUntil(change, envelope, ending.nextDue ?? change.now);
  } else endForGood(change, envelope, ending);
  saveEnvelope(change, envelope);
  return envelope.status;
}

type Over = Exclude<FireEnding, { again: object }>;

function waitUntil(change: Change, envelope: EnvelopeRecord, due: number): void {
  if (envelope.withdrawn) return endAsWithdrawn(change, envelope, envelope.withdrawn);
  envelope.status = 'pending';
  envelope.due = due;
  deliverAt(change, envelope.pool, envelope.id, due);
}

function endForGood(change: Change, envelope: EnvelopeRecord, ending: Over): void {
  const { chain, status } = ending;
  const { withdrawn } = envelope;
  endEnvelope(change, envelope, status);
  if (chain && !withdrawn) envelope.chained = change.newId('rewake');
  announceFire(change, envelope, ending, status);
  // It takes its parent's place in the quota, which therefore cannot cut a chain.
  if (chain && envelope.chained !== undefined) arm(change, envelope.chained, chain);
  else if (chain)
    announceDropped(change, envelope, {
      reason: withdrawn,
      message: 'its envelope was withdrawn during the fire',
    });
}

function announceFire(change: Change, envelope: EnvelopeRecord, ending: Over, status: EnvelopeStatus): void {
  const chained = envelope.chained === undefined ? '' : `,"chainedId":"${envelope.chained}"`;
  announce(
    change,
    `rewake.${ending.status}`,
    envelope,
    `"status":"${status}",${envelope.outcome?.slice(1, -1)}${chained}`,
  );
  for (const dropped of ending.outcome.dropped ?? []) announceDropped(change, envelope, dropped);
}

function announceDropped(change: Change, envelope: EnvelopeRecord, dropped: object): void {
  announce(change, 'rewake.dropped', envelope, JSON.stringify(dropped).slice(1, -1));
}
