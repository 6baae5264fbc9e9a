import type { OwnerInfo } from '@tickwright/core';
import { call } from '../api/call.ts';

const TYPES = ['user', 'group', 'service', 'system'];

export function hasAnything({ tasks, storage, paused }: OwnerInfo): boolean {
  // Only the system's own owner has no count of its storage.
  return tasks > 0 || storage === null || storage.bytes > 0 || paused !== undefined;
}

/** The owners of any type that have this id, and for whom anything is stored. */
export async function ownersNamed(id: string): Promise<string[]> {
  const owners = await Promise.all(TYPES.map((type) => call('GET /v1/owners/:owner', `${type}:${id}`)));
  return owners.filter(hasAnything).map(({ owner }) => owner);
}
