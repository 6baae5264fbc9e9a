import {
  type OwnerInfo,
  SYSTEM_OWNER,
  actingFor,
  actorOf,
  fieldError,
  ownerSchema,
  parseInput,
} from '@tickwright/core';
import type { Handlers, Request } from '../handler.ts';
import { offerRoom, ownerLimitId } from '../limits/limit.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';
import { type Pause, showPause } from '../tasks/task-record.ts';
import { partitionsOf } from './scope.ts';

interface Overrides {
  taskQuota?: number;
  concurrency?: number;
  paused?: Pause;
}

interface OwnerUpdate {
  changes: { [Field in keyof Overrides]: Overrides[Field] | null };
  pause?: Omit<Pause, 'at'>;
}

const updateScript = defineScript<OwnerUpdate & { owner: string }, 'changed'>('update-owner');

export async function readOverrides(store: Store, partition: number, owner: string): Promise<Overrides> {
  return JSON.parse((await store.redis.hget(store.keys(partition).owners, owner)) ?? '{}') as Overrides;
}

export function ownerInPath({ caller }: Request, text: string): string {
  const owner = parseInput(ownerSchema, text, ['owner']);
  actingFor(caller, owner);
  return owner;
}

async function showOwner(store: Store, owner: string): Promise<OwnerInfo> {
  const partitions = partitionsOf(store, owner);
  const [{ taskQuota = store.settings.taskQuota, concurrency = null, paused }, ...counts] = await Promise.all(
    [
      readOverrides(store, partitions[0] ?? 0, owner),
      ...partitions.map((partition) => store.redis.hget(store.keys(partition).ownerCounts, owner)),
    ],
  );
  return {
    owner,
    tasks: counts.reduce((total, count) => total + Number(count), 0),
    taskQuota: owner === SYSTEM_OWNER ? null : taskQuota,
    concurrency,
    paused: paused && showPause(paused),
  };
}

async function updateOwner(request: Request, text: string, update: OwnerUpdate): Promise<OwnerInfo> {
  const { store, once } = request;
  const owner = ownerInPath(request, text);
  if (owner === SYSTEM_OWNER && typeof update.changes.taskQuota === 'number') {
    throw fieldError('invalid_request', 'taskQuota', `${SYSTEM_OWNER} has no quota`);
  }
  await Promise.all(
    partitionsOf(store, owner).map((partition) =>
      store.run(updateScript, partition, { owner, ...update, once }),
    ),
  );
  if (update.changes.concurrency !== undefined) await offerRoom(store, ownerLimitId(store, owner));
  return showOwner(store, owner);
}

export const ownerHandlers: Omit<Handlers<'owners'>, 'export' | 'erase'> = {
  get: (request, owner) => showOwner(request.store, ownerInPath(request, owner)),
  update: (request, owner, changes) => updateOwner(request, owner, { changes }),
  pause: (request, owner, { reason }) =>
    updateOwner(request, owner, { changes: {}, pause: { by: actorOf(request.caller), reason } }),
  resume: (request, owner) => updateOwner(request, owner, { changes: { paused: null } }),
};
