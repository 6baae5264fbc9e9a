import {
  type Envelope,
  type EnvelopeStatus,
  type FireOutcome,
  type RewakeCause,
  toInstant,
} from '@tickwright/core';
import type { Refired } from '@tickwright/runtime';
import { numberIn, splitColumns, textIn } from '../store/columns.ts';
import { createdAtOf, partitionOfId } from '../store/ids.ts';
import type { Store } from '../store/store.ts';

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
  /** When a worker first found that it lacks the hook, and the versions of the runtime that do. */
  missing?: { since: number; versions?: string[] };
}

/** What scripts read and change; see store/lua/envelope-record.lua. */
export interface EnvelopeRecord {
  subject: string;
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
  since: number | string;
  used?: string[];
  due?: number;
  fire?: Fire;
  withdrawn?: 'cancelled' | 'replaced';
  endedAt?: number;
  /** A `FireOutcome`, as JSON text. */
  outcome?: string;
  chained?: string;
}

/** What never changes, and no script reads. */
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

export function decodeEnvelope(text: string): EnvelopeRecord {
  const [subject, status, attempt, due, endedAt, fire, withdrawn, chained, outcome, ...facts] =
    splitColumns(text);
  const [kind, pool, owner, runtime, hookId, name, about, firstScheduledAt, since, used] = facts;
  return {
    subject,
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
    since,
    used: textIn(used)?.split(' '),
    due: numberIn(due),
    fire: fire ? (JSON.parse(fire) as Fire) : undefined,
    withdrawn: textIn(withdrawn),
    endedAt: numberIn(endedAt),
    outcome: textIn(outcome),
    chained: textIn(chained),
  } as EnvelopeRecord;
}

function readPart(store: Store, key: 'envelope' | 'envelopeBody', subject: string): Promise<string | null> {
  const partition = partitionOfId(subject);
  return store.get(partition, store.keys(partition)[key] + subject);
}

export async function readEnvelopeRecord(store: Store, subject: string): Promise<EnvelopeRecord | undefined> {
  const text = await readPart(store, 'envelope', subject);
  return text === null ? undefined : decodeEnvelope(text);
}

export async function readEnvelopeBody(store: Store, subject: string): Promise<EnvelopeBody | undefined> {
  const json = await readPart(store, 'envelopeBody', subject);
  return json === null ? undefined : (JSON.parse(json) as EnvelopeBody);
}

export function isPending({ endedAt, withdrawn }: EnvelopeRecord): boolean {
  return endedAt === undefined && withdrawn === undefined;
}

/** A cron that is withdrawn during a fire will end as that; any other ends as its fire does. */
export function statusOf({ status, kind, withdrawn }: EnvelopeRecord): EnvelopeStatus {
  return kind === 'cron' && withdrawn ? withdrawn : status;
}

export function showEnvelope(record: EnvelopeRecord, body: EnvelopeBody): Envelope {
  const { subject, name, runtime, owner, hookId, attempt, due, endedAt, outcome, chained } = record;
  const envelope: Envelope = {
    id: name ?? subject,
    runtime,
    owner,
    hookId,
    ...body,
    attempt,
    status: statusOf(record),
    firstScheduledAt: toInstant(record.firstScheduledAt),
    scheduledAt: toInstant(createdAtOf(subject)),
  };
  if (due !== undefined) envelope.dueAt = toInstant(due);
  if (endedAt !== undefined) envelope.endedAt = toInstant(endedAt);
  if (outcome !== undefined) envelope.outcome = JSON.parse(outcome) as FireOutcome;
  if (chained !== undefined) envelope.chainedId = chained;
  return envelope;
}

export function refiredPartOf(record: EnvelopeRecord, body: EnvelopeBody): Refired {
  const { subject, name, runtime, owner, hookId, attempt, firstScheduledAt } = record;
  return { id: name ?? subject, runtime, owner, hookId, attempt, firstScheduledAt, ...body };
}
