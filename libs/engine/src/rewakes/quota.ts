import {
  type RewakeQuota,
  parseInput,
  requireRuntime,
  runtimeIdSchema,
  splitRuntimeId,
} from '@tickwright/core';
import type { InputOf, Request } from '../handler.ts';
import { defineScript } from '../store/script.ts';

const setScript = defineScript<{ runtime: string; quota?: number }, 'changed'>('set-rewake-quota');

export async function getQuota({ store, caller }: Request, id: string): Promise<RewakeQuota> {
  const runtime = parseInput(runtimeIdSchema, id, ['runtime']);
  requireRuntime(caller, runtime);
  const keys = store.keys(store.partitionFor(runtime));
  const [pending, [own, inherited]] = await Promise.all([
    store.redis.zcard(keys.runtimePending + runtime),
    store.redis.hmget(keys.rewakeQuotas, runtime, splitRuntimeId(runtime).base),
  ]);
  const quota = own ?? inherited ?? store.settings.rewakeQuota;
  return { runtime, pending, quota: quota === undefined ? null : Number(quota) };
}

/** Every partition gets it, because the longer forms of an id inherit its override and may live in any. */
export async function setQuota(
  request: Request,
  id: string,
  { quota }: InputOf<'rewakes', 'setQuota'>,
): Promise<RewakeQuota> {
  const { store } = request;
  const item = { runtime: parseInput(runtimeIdSchema, id, ['runtime']), quota: quota ?? undefined };
  await Promise.all(store.allPartitions().map((partition) => store.run(setScript, partition, item)));
  return getQuota(request, id);
}
