import {
  type Envelope,
  type RewakeQuota,
  TickwrightError,
  ownerOf,
  parseInput,
  requireRuntime,
  runtimeIdSchema,
  splitRuntimeId,
} from '@tickwright/core';
import {
  type EnvelopeBody,
  cancelHookRewakes,
  cancelRewake,
  decodeEnvelope,
  draftEnvelope,
  loadRewakeQuota,
  membersOf,
  scheduleRewake,
  setRewakeQuota,
  showEnvelope,
} from '@tickwright/state';
import { inPages } from '../../store/store.ts';
import type { InputOf, Request } from '../request.ts';
import { untilSettled } from '../until-settled.ts';
import { findEnvelope, readEnvelopeBody } from './find-envelope.ts';

export async function storeRewake(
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
  const stored = await store.commit(scheduleRewake, store.partitionFor(runtime), draft, {
    record: name,
    once,
    admitsWork: true,
  });
  if (typeof stored === 'string')
    return showEnvelope(decodeEnvelope(stored), JSON.parse(draft.body) as EnvelopeBody);
  throw new TickwrightError(
    'quota_exceeded',
    `${runtime} is at its quota of ${stored.quota} pending rewakes; cancel one, or raise the quota`,
  );
}

export function withdrawRewake(
  { store, caller }: Request,
  id: string,
  { runtime }: InputOf<'rewakes', 'cancel'>,
): Promise<Envelope> {
  return untilSettled('rewake', async () => {
    const found = await findEnvelope(store, caller, id, runtime);
    // The body is read first, since a replacement that follows the cancel deletes it.
    const body = found && (await readEnvelopeBody(store, found.id));
    const record = found && (await store.commitTo(found.id, cancelRewake, found.id));
    return record && body && showEnvelope(record, body);
  });
}

/** `agent:<name>` covers its longer forms too, since they share its hooks. */
export async function cancelByHook(
  { store, caller }: Pick<Request, 'store' | 'caller'>,
  { runtime, hookId }: InputOf<'rewakes', 'cancelByHook'>,
): Promise<{ cancelled: number }> {
  requireRuntime(caller, runtime);
  const isExact = runtime !== splitRuntimeId(runtime).base;
  let cancelled = 0;
  for (const partition of isExact ? [store.partitionFor(runtime)] : store.allPartitions()) {
    let after = '';
    await inPages(async () => {
      const page = await store.commit(cancelHookRewakes, partition, {
        runtime,
        hookId,
        owner: caller.owner,
        after,
      });
      cancelled += page.cancelled;
      after = page.after ?? '';
      return after !== '';
    });
  }
  return { cancelled };
}

export async function getQuota({ store, caller }: Request, id: string): Promise<RewakeQuota> {
  const runtime = parseInput(runtimeIdSchema, id, ['runtime']);
  requireRuntime(caller, runtime);
  return store.view(store.partitionFor(runtime), (reader) => ({
    runtime,
    pending: reader.count(membersOf(reader.keys.runtimePending + runtime)),
    quota: loadRewakeQuota(reader, runtime) ?? null,
  }));
}

/** Every partition gets it, because the longer forms of an id inherit its override and may live in any. */
export async function setQuota(
  request: Request,
  id: string,
  { quota }: InputOf<'rewakes', 'setQuota'>,
): Promise<RewakeQuota> {
  const { store } = request;
  const item = { runtime: parseInput(runtimeIdSchema, id, ['runtime']), quota };
  await Promise.all(store.allPartitions().map((partition) => store.commit(setRewakeQuota, partition, item)));
  return getQuota(request, id);
}
