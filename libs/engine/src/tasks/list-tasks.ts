import type { Page, Task } from '@tickwright/core';
import { Scope } from '../access/scope.ts';
import type { InputOf, Request } from '../handler.ts';
import { createdAtOf } from '../store/ids.ts';
import { readPage } from '../store/paging.ts';
import { findHolder } from './task-identity.ts';
import { type StoredTask, type TaskRecord, readRecord, readTask, showTask } from './task-record.ts';

export async function listTasks(
  { store, caller }: Request,
  input: InputOf<'tasks', 'list'>,
): Promise<Page<Task>> {
  const { key, set, status, since } = input;
  const scope = new Scope(caller, input);
  const name = input.name?.toLowerCase() ?? '';
  const fitsRecord = (record: TaskRecord): boolean =>
    scope.includes(record) &&
    (status ? record.status === status : record.status !== 'cancelled') &&
    (key === undefined || record.key === key);
  const fitsDefinition = (definition: StoredTask['definition']): boolean =>
    definition.name.toLowerCase().includes(name) && (set === undefined || definition.set === set);
  const show = (task: StoredTask | undefined): Task | undefined =>
    task && fitsRecord(task.record) && fitsDefinition(task.definition) ? showTask(task) : undefined;

  if (key !== undefined && scope.owner !== undefined && status !== 'cancelled') {
    const task = show(await findHolder(store, { owner: scope.owner, key }));
    const isRecent = task && (since === undefined || createdAtOf(task.id) >= Date.parse(since));
    return { items: isRecent ? [task] : [], nextCursor: null };
  }
  const load = async (id: string): Promise<Task | undefined> => {
    // The record is small and the definition may not be.
    const record = await readRecord(store, id);
    return record && fitsRecord(record) ? show(await readTask(store, id)) : undefined;
  };
  const indexes = scope.indexes(
    store,
    (keys) => (status && status !== 'active' ? keys.tasksByStatus + status : { chunked: keys.tasks }),
    'ownerTasks',
  );
  return readPage(store, { kind: 'task', indexes, load }, input);
}
