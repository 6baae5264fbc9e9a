import {
  type OwnerInfo,
  SYSTEM_OWNER,
  actingFor,
  actorOf,
  fieldError,
  ownerSchema,
  parseInput,
} from '@tickwright/core';
import { type OwnerUpdate, countTasksOf, loadOverrides, refreshLimit, updateOwner } from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { changeLimit, ownerLimitId } from '../limits.ts';
import type { Handlers, Request } from '../request.ts';
import { showPause } from '../tasks/read-tasks.ts';
import { partitionsOf } from './scope.ts';

export function ownerInPath({ caller }: Request, text: string): string {
  const owner = parseInput(ownerSchema, text, ['owner']);
  actingFor(caller, owner);
  return owner;
}

async function showOwner(store: Store, owner: string): Promise<OwnerInfo> {
  const partitions = partitionsOf(store, owner);
  const found = await store.viewAll(
    (reader) => ({ ...loadOverrides(reader, owner), tasks: countTasksOf(reader, owner) }),
    partitions,
  );
  const { taskQuota = store.settings.taskQuota, concurrency = null, paused } = found[0] ?? {};
  return {
    owner,
    tasks: found.reduce((total, { tasks }) => total + tasks, 0),
    taskQuota: owner === SYSTEM_OWNER ? null : taskQuota,
    concurrency,
    paused: paused && showPause(paused),
  };
}

async function changeOwner(request: Request, text: string, update: OwnerUpdate): Promise<OwnerInfo> {
  const { store, once } = request;
  const owner = ownerInPath(request, text);
  if (owner === SYSTEM_OWNER && typeof update.taskQuota === 'number') {
    throw fieldError('invalid_request', 'taskQuota', `${SYSTEM_OWNER} has no quota`);
  }
  await Promise.all(
    partitionsOf(store, owner).map((partition) =>
      store.commit(updateOwner, partition, { owner, update }, { once }),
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
