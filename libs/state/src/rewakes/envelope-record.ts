import {
  type Envelope,
  type EnvelopeStatus,
  type FireOutcome,
  type RewakeCause,
  SYSTEM_OWNER,
  toInstant,
} from '@tickwright/core';
import type { Refired } from '@tickwright/runtime';
import type { Change, Reader } from '../change/change.ts';
import { joinColumns, numberIn, parseOptional, splitColumns, textIn } from '../columns.ts';
import { createdAtOf } from '../ids.ts';
import type { MissingCode } from '../work/leases.ts';
import { OVERHEAD, charge, roughly } from '../storage/charges.ts';

/** A fire that has been claimed and has not ended. It lasts through retries, hand-backs and takeovers. */
export interface Fire {
  cause: RewakeCause;
  dueAt: number;
  /** The id of the event that it holds. */
  event?: string;
  failures?: number;
  takeovers?: number;
  /** An earlier call of the hook may have taken effect. */
  isUnknown?: true;
  /** Set once a worker has lacked its hook. */
  missing?: MissingCode;
}

/** The part of an envelope that changes, with the facts that its transitions need. */
export interface EnvelopeRecord {
  id: string;
  /** The id that its user gave it, if any. */
  name?: string;
  owner: string;
  runtime: string;
  pool: string;
  hookId: string;
  kind: 'delay' | 'cron' | 'event';
  /** The members that each of its activities has, as JSON text. */
  about: string;
  status: EnvelopeStatus;
  attempt: number;
  firstScheduledAt: number;
  /** Events from this time on count for its whole chain, except the `used` ones. */
  since: number;
  used?: string[];
  due?: number;
  fire?: Fire;
  withdrawn?: 'cancelled' | 'replaced';
  endedAt?: number;
  /** A `FireOutcome`, as JSON text. */
  outcome?: string;
  chained?: string;
}

/** What never changes, and may be large. */
export type EnvelopeBody = Pick<
  Envelope,
  | 'hookEvent'
  | 'toolName'
  | 'toolInput'
  | 'toolOutput'
  | 'correlation'
  | 'trigger'
  | 'maxAttempts'
  | 'timeout'
  | 'payload'
  | 'reason'
>;

/** An envelope whose hook is being called. */
export interface Firing {
  readonly record: EnvelopeRecord & { fire: Fire };
  readonly body: EnvelopeBody;
}

export function decodeEnvelope(text: string): EnvelopeRecord {
  const [id, status, attempt, due, endedAt, fire, withdrawn, chained, outcome, ...facts] = splitColumns(text);
  const [kind, pool, owner, runtime, hookId, name, about, firstScheduledAt, since, used] = facts;
  return {
    id,
    name: textIn(name),
    owner,
    runtime,
    pool,
    hookId,
    kind,
    about,
    status,
    attempt: Number(attempt),
    firstScheduledAt: Number(firstScheduledAt),
    since: Number(since),
    used: textIn(used)?.split(' '),
    due: numberIn(due),
    fire: parseOptional<Fire>(fire),
    withdrawn: textIn(withdrawn),
    endedAt: numberIn(endedAt),
    outcome: textIn(outcome),
    chained: textIn(chained),
  } as EnvelopeRecord;
}

export function encodeEnvelope(record: EnvelopeRecord): string {
  const { id, status, attempt, due, endedAt, fire, withdrawn, chained, outcome } = record;
  const { kind, pool, owner, runtime, hookId, name, about, firstScheduledAt, since, used } = record;
  const facts = [
    kind,
    pool,
    owner,
    runtime,
    hookId,
    name,
    about,
    firstScheduledAt,
    since,
    used?.join(' '),
    '',
  ];
  return joinColumns([
    id,
    status,
    attempt,
    due,
    endedAt,
    fire && JSON.stringify(fire),
    withdrawn,
    chained,
    outcome,
    ...facts,
  ]);
}

export function loadEnvelope(reader: Reader, id: string): EnvelopeRecord | undefined {
  const text = reader.get(reader.keys.envelope + id);
  return text === undefined ? undefined : decodeEnvelope(text);
}

/** Of a record with this many bytes, without its body. */
export function weightOfEnvelope(bytes: number): number {
  return bytes && OVERHEAD.envelope + roughly(bytes);
}

/** A new envelope comes with its body. Returns the record as it is stored. */
export function saveEnvelope(change: Change, record: EnvelopeRecord, newBody?: string): string {
  const [key, text] = [change.keys.envelope + record.id, encodeEnvelope(record)];
  const before = newBody === undefined ? weightOfEnvelope(change.size(key)) : 0;
  change.set(key, text);
  if (newBody !== undefined) change.set(change.keys.envelopeBody + record.id, newBody);
  const growth = weightOfEnvelope(Buffer.byteLength(text)) - before + Buffer.byteLength(newBody ?? '');
  charge(change, record.owner, 'rewakes', growth);
  return text;
}

export function storedWeightOfEnvelope(reader: Reader, id: string): number {
  return (
    weightOfEnvelope(reader.size(reader.keys.envelope + id)) + reader.size(reader.keys.envelopeBody + id)
  );
}

export function removeEnvelope(change: Change, { id, owner }: EnvelopeRecord): void {
  if (owner !== SYSTEM_OWNER) charge(change, owner, 'rewakes', -storedWeightOfEnvelope(change, id));
  for (const key of [change.keys.envelope, change.keys.envelopeBody]) change.delete(key + id);
}

export function loadEnvelopeBody(reader: Reader, id: string): EnvelopeBody | undefined {
  return parseOptional(reader.peek(() => reader.get(reader.keys.envelopeBody + id)));
}

export function isPending({ endedAt, withdrawn }: EnvelopeRecord): boolean {
  return endedAt === undefined && withdrawn === undefined;
}

/** A cron that is withdrawn during a fire will end as that; any other ends as its fire does. */
export function statusOf({ status, kind, withdrawn }: EnvelopeRecord): EnvelopeStatus {
  return kind === 'cron' && withdrawn ? withdrawn : status;
}

export function showEnvelope(record: EnvelopeRecord, body: EnvelopeBody): Envelope {
  const { id, name, runtime, owner, hookId, attempt, due, endedAt, outcome, chained } = record;
  const envelope: Envelope = {
    id: name ?? id,
    runtime,
    owner,
    hookId,
    ...body,
    attempt,
    status: statusOf(record),
    firstScheduledAt: toInstant(record.firstScheduledAt),
    scheduledAt: toInstant(createdAtOf(id)),
  };
  if (due !== undefined) envelope.dueAt = toInstant(due);
  if (endedAt !== undefined) envelope.endedAt = toInstant(endedAt);
  if (outcome !== undefined) envelope.outcome = JSON.parse(outcome) as FireOutcome;
  if (chained !== undefined) envelope.chainedId = chained;
  return envelope;
}

export function refiredPartOf(record: EnvelopeRecord, body: EnvelopeBody): Refired {
  const { id, name, runtime, owner, hookId, attempt, firstScheduledAt } = record;
  return { id: name ?? id, runtime, owner, hookId, attempt, firstScheduledAt, ...body };
}
