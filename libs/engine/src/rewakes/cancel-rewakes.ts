import { type Envelope, requireRuntime, splitRuntimeId } from '@tickwright/core';
import type { InputOf, Request } from '../handler.ts';
import { partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import { untilSettled } from '../store/until-settled.ts';
import { decodeEnvelope, readEnvelopeBody, showEnvelope } from './envelope-record.ts';
import { findEnvelope } from './find-envelope.ts';

const PAGE_SIZE = 100;

interface HookPage {
  base: string;
  hookId: string;
  runtime?: string;
  owner?: string;
  after?: string;
  limit: number;
}

const cancelScript = defineScript<{ subject: string }, { record: string } | 'gone'>('cancel-rewake');
const cancelPageScript = defineScript<HookPage, { cancelled: number; after?: string }>('cancel-hook-rewakes');

export function cancelRewake(
  { store, caller }: Request,
  id: string,
  { runtime }: InputOf<'rewakes', 'cancel'>,
): Promise<Envelope> {
  return untilSettled('rewake', async () => {
    const subject = (await findEnvelope(store, caller, id, runtime))?.subject;
    if (subject === undefined) return undefined;
    // First, since a replacement that follows the cancel deletes it.
    const body = await readEnvelopeBody(store, subject);
    const result = await store.run(cancelScript, partitionOfId(subject), { subject });
    return body && result !== 'gone' ? showEnvelope(decodeEnvelope(result.record), body) : undefined;
  });
}

/** `agent:<name>` covers its longer forms too, since they share its hooks. */
export async function cancelByHook(
  { store, caller }: Pick<Request, 'store' | 'caller'>,
  { runtime, hookId }: InputOf<'rewakes', 'cancelByHook'>,
): Promise<{ cancelled: number }> {
  requireRuntime(caller, runtime);
  const { base } = splitRuntimeId(runtime);
  const isExact = runtime !== base;
  const choice = {
    base,
    hookId,
    runtime: isExact ? runtime : undefined,
    owner: caller.owner,
    limit: PAGE_SIZE,
  };
  let cancelled = 0;
  for (const partition of isExact ? [store.partitionFor(runtime)] : store.allPartitions()) {
    let after: string | undefined;
    do {
      const page = await store.run(cancelPageScript, partition, { ...choice, after });
      cancelled += page.cancelled;
      after = page.after;
    } while (after !== undefined);
  }
  return { cancelled };
}
