import { type Envelope, TickwrightError, ownerOf, requireRuntime } from '@tickwright/core';
import type { InputOf, Request } from '../handler.ts';
import { defineScript } from '../store/script.ts';
import { type EnvelopeDraft, draftEnvelope } from './envelope-draft.ts';
import { type EnvelopeBody, decodeEnvelope, showEnvelope } from './envelope-record.ts';

const scheduleScript = defineScript<EnvelopeDraft, string | { refused: 'quota'; quota: number }>(
  'schedule-rewake',
  { admitsWork: true },
);

export async function scheduleRewake(
  { store, catalogue, caller, once }: Request,
  input: InputOf<'rewakes', 'schedule'>,
): Promise<Envelope> {
  const { id: name, runtime, hookId } = input;
  requireRuntime(caller, runtime);
  const { pool } = await catalogue.require(runtime, caller);
  // A host whose clock is ahead must not make its chain deaf.
  const since = input.since === undefined ? undefined : Math.min(Date.parse(input.since), store.now());
  const identity = { name, owner: ownerOf(caller), runtime, pool, hookId, attempt: 1, since };
  const draft = draftEnvelope(store, identity, input, input);
  const stored = await store.run(scheduleScript, store.partitionFor(runtime), { ...draft, once });
  if (typeof stored === 'string')
    return showEnvelope(decodeEnvelope(stored), JSON.parse(draft.body) as EnvelopeBody);
  throw new TickwrightError(
    'quota_exceeded',
    `${runtime} is at its quota of ${stored.quota} pending rewakes; cancel one, or raise the quota`,
  );
}
