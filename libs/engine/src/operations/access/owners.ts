import {
  type OwnerInfo,
  STORAGE_KINDS,
  SYSTEM_OWNER,
  type StorageKind,
  TickwrightError,
  actingFor,
  actorOf,
  fieldError,
  mayUseRuntime,
  ownerSchema,
  parseInput,
  requireOwnOwner,
} from '@tickwright/core';
import {
  type OwnerUpdate,
  countTasksOf,
  isLive,
  loadOverrides,
  loadTask,
  oldestTasksOf,
  refreshLimit,
  storedBytesByKind,
  updateOwner,
} from '@tickwright/state';
import { type Store, inPages } from '../../store/store.ts';
import { changeLimit, ownerLimitId } from '../limits.ts';
import type { Handlers, Request } from '../request.ts';
import { showPause } from '../tasks/read-tasks.ts';
import { heldUpPools } from '../tasks/why.ts';
import { partitionsOf } from './scope.ts';

const TASKS_PER_READ = 200;

export function ownerInPath({ caller }: Request, text: string): string {
  const owner = parseInput(ownerSchema, text, ['owner']);
  actingFor(caller, owner);
  return owner;
}

async function showOwner(store: Store, owner: string): Promise<OwnerInfo> {
  const found = await store.viewAll((reader) => ({
    ...loadOverrides(reader, owner),
    tasks: countTasksOf(reader, owner),
    stored: storedBytesByKind(reader, owner),
  }));
  const {
    taskQuota = store.settings.taskQuota,
    concurrency = null,
    paused,
  } = found[store.partitionFor(owner)] ?? {};
  // A migration gives room only in the partition that needs it.
  const storageQuota = Math.max(...found.map((each) => each.storageQuota ?? store.settings.storageQuota));
  const kinds = STORAGE_KINDS.map(
    (kind) => [kind, found.reduce((total, { stored }) => total + stored[kind], 0)] as const,
  );
  const storage = {
    bytes: kinds.reduce((total, [, bytes]) => total + bytes, 0),
    byKind: Object.fromEntries(kinds) as Record<StorageKind, number>,
  };
  return {
    owner,
    tasks: found.reduce((total, { tasks }) => total + tasks, 0),
    taskQuota: owner === SYSTEM_OWNER ? null : taskQuota,
    storage: owner === SYSTEM_OWNER ? null : storage,
    storageQuota: owner === SYSTEM_OWNER ? null : storageQuota,
    concurrency,
    paused: paused && showPause(paused),
  };
}

/** An owner's pause and quota hold for every runtime, so a service key sets them only where it is the one concerned. */
async function requireOwnerOfService({ store, caller }: Request, owner: string): Promise<void> {
  requireOwnOwner(caller, owner);
  const refuse = (cause: string): never => {
    throw new TickwrightError('forbidden', `${owner} ${cause}, so its pause and quota take an admin key`);
  };
  if (owner === SYSTEM_OWNER) refuse('is shared by every runtime');
  let min: string | undefined;
  await inPages(async () => {
    const { ids, tasks } = await store.view(store.partitionFor(owner), (reader) => {
      const page = oldestTasksOf(reader, owner, { min, limit: TASKS_PER_READ });
      return { ids: page, tasks: page.flatMap((id) => loadTask(reader, id) ?? []) };
    });
    if (tasks.some((task) => isLive(task) && !mayUseRuntime(caller, task.runtime)))
      refuse('has tasks on a runtime that this key may not use');
    min = `(${ids.at(-1) ?? ''}`;
    return ids.length === TASKS_PER_READ;
  });
}

async function changeOwner(request: Request, text: string, update: OwnerUpdate): Promise<OwnerInfo> {
  const { store, once } = request;
  const owner = ownerInPath(request, text);
  if (request.caller.role === 'service') await requireOwnerOfService(request, owner);
  for (const field of ['taskQuota', 'storageQuota'] as const)
    if (owner === SYSTEM_OWNER && typeof update[field] === 'number')
      throw fieldError('invalid_request', field, `${SYSTEM_OWNER} has no quota`);
  // Rewakes and events may be in any partition, so each needs the storage quota.
  const [homes, { storageQuota }] = [partitionsOf(store, owner), update];
  const updateIn = async (partition: number): Promise<OwnerUpdate> => {
    if (!homes.includes(partition)) return { storageQuota };
    if (!update.paused) return update;
    return { ...update, paused: { ...update.paused, heldUp: await heldUpPools(request, partition) } };
  };
  await Promise.all(
    (storageQuota === undefined ? homes : store.allPartitions()).map(async (partition) =>
      store.commit(updateOwner, partition, { owner, update: await updateIn(partition) }, { once }),
    ),
  );
  if (update.concurrency !== undefined)
    await changeLimit(store, refreshLimit, { limit: ownerLimitId(store, owner) });
  return showOwner(store, owner);
}

export const ownerHandlers: Omit<Handlers<'owners'>, 'export' | 'erase'> = {
  get: (request, owner) => showOwner(request.store, ownerInPath(request, owner)),
  update: (request, owner, changes) => changeOwner(request, owner, changes),
  pause: (request, owner, { reason }) =>
    changeOwner(request, owner, { paused: { by: actorOf(request.caller), reason } }),
  resume: (request, owner) => changeOwner(request, owner, { paused: null }),
};
