import { ANY_SIZE, SYSTEM_OWNER, type TaskContent, boundedJson, sortedJson } from '@tickwright/core';
import { digestOf } from '../store/ids.ts';
import type { Store } from '../store/store.ts';
import { type StoredTask, type TaskRecord, readTask } from './task-record.ts';

/** What a later registration finds a task by: its key, else its digest. A plain task has neither. */
export type Identity = Pick<TaskRecord, 'owner' | 'key' | 'digest'>;

/** As `keyField` in task.lua spells it. */
export function nameOf({ key, digest }: Identity): string | undefined {
  return key ?? (digest && `\n${digest}`);
}

/** An owner's tasks share a partition, so that its quota is checked in one script. The system's have no quota. */
export function homeOf(store: Store, owner: string, name: string): number {
  return store.partitionFor(owner === SYSTEM_OWNER ? name : owner);
}

export async function findHolder(store: Store, identity: Identity): Promise<StoredTask | undefined> {
  const { owner } = identity;
  const name = nameOf(identity);
  if (name === undefined) return undefined;
  const id = await store.redis.hget(store.keys(homeOf(store, owner, name)).taskKeys, `${owner}\n${name}`);
  return id === null ? undefined : readTask(store, id);
}

/** The same for any order of fields. */
export function digestOfContent(content: TaskContent): string {
  boundedJson(content.routine, ['routine'], ANY_SIZE);
  return digestOf(sortedJson(content));
}

/** Only an update revives a task, so this never turns true again, and a script need not check it. */
export function answersForDigest({ status, updatedAt }: TaskRecord): boolean {
  return (status === 'active' || status === 'paused') && updatedAt === undefined;
}
