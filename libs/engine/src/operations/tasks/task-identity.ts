import { ANY_SIZE, SYSTEM_OWNER, type TaskContent, boundedJson, sortedJson } from '@tickwright/core';
import type { TaskRecord } from '@tickwright/state';
import { type Store, digestOf } from '../../store/store.ts';

/** An owner's tasks share a partition, so that its quota is checked in one commit. The system's have no quota. */
export function homeOf(store: Store, owner: string, name: string): number {
  return store.partitionFor(owner === SYSTEM_OWNER ? name : owner);
}

/** The same for any order of fields. */
export function digestOfContent(content: TaskContent): string {
  boundedJson(content.routine, ['routine'], ANY_SIZE);
  if (content.onFailure) boundedJson(content.onFailure, ['onFailure'], ANY_SIZE);
  if (content.input) boundedJson(content.input, ['input'], ANY_SIZE);
  return digestOf(sortedJson(content));
}

/** Only an update revives a task, so this never turns true again, and a commit need not check it. */
export function answersForDigest({ status, updatedAt }: TaskRecord): boolean {
  return (status === 'active' || status === 'paused') && updatedAt === undefined;
}
