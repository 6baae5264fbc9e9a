import { type Caller, type Page, type Task, maySee, nextTick, notFound, toInstant } from '@tickwright/core';
import { valuesOf } from '@tickwright/runtime';
import {
  type Identity,
  type Pause,
  type StoredTask,
  type TaskRecord,
  createdAtOf,
  keyFieldOf,
  loadLatest,
  loadTask,
  loadWholeTask,
  nameOf,
  ownerTasksKey,
  partitionOfId,
  scheduleOf,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { Scope } from '../access/scope.ts';
import { readPage } from '../paging.ts';
import type { InputOf, Request } from '../request.ts';
import { homeOf } from './task-identity.ts';

const UNCANCELLED = ['active', 'paused', 'finished'] as const;

export function readRecord(store: Store, id: string): Promise<TaskRecord | undefined> {
  return store.view(partitionOfId(id), (reader) => loadTask(reader, id));
}

export function readTask(store: Store, id: string): Promise<StoredTask | undefined> {
  return store.view(partitionOfId(id), (reader) => {
    const task = loadWholeTask(reader, id);
    if (task) Object.assign(task.record, loadLatest(reader, task.record));
    return task;
  });
}

/** Another owner's task answers as not found, so that its id gives nothing away. */
export async function requireTask(store: Store, caller: Caller, id: string): Promise<StoredTask> {
  const task = store.holds('task', id) ? await readTask(store, id) : undefined;
  if (!task || !maySee(caller, task.record)) throw notFound('task', id);
  return task;
}

export function instantOrNull(millis: number | undefined): string | null {
  return millis === undefined ? null : toInstant(millis);
}

export function showPause({ by, at, reason, until }: Pause): NonNullable<Task['paused']> {
  return { by, at: toInstant(at), reason, until: instantOrNull(until) ?? undefined };
}

/** A tick that is due and has no answer yet still counts as the next, so an overdue task shows as one. */
export function nextRunOf(task: StoredTask): string | null {
  const { record } = task;
  return record.status === 'active' ? instantOrNull(nextTick(scheduleOf(task), record.watermark)) : null;
}

export function showTask(task: StoredTask): Task {
  const { id, record, definition } = task;
  const { since, version, hasDefaultStart, overlap = 'skip', catchUp = 'latest', ...content } = definition;
  const createdAt = id ? createdAtOf(id) : since;
  return {
    id,
    key: record.key,
    owner: record.owner,
    runtime: record.runtime,
    ...content,
    overlap,
    catchUp,
    runtimeVersion: version,
    status: record.status,
    enabled: record.status === 'active',
    paused: record.paused && showPause(record.paused),
    nextRunAt: nextRunOf(task),
    lastExecutedAt: instantOrNull(record.lastRunAt),
    lastStatus: record.lastStatus,
    state: record.state && valuesOf(record.state),
    createdAt: toInstant(createdAt),
    updatedAt: toInstant(record.updatedAt ?? createdAt),
  };
}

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
    definition.name.toLowerCase().includes(name) &&
    scope.fitsMetadata(definition.metadata) &&
    (set === undefined || definition.set === set);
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
  const indexes = scope.indexes(store, (keys) => {
    const { owner } = scope;
    if (owner !== undefined)
      return (status ? [status] : UNCANCELLED).map((each) => ({ key: ownerTasksKey(keys, owner, each) }));
    if (status && status !== 'active') return [{ key: keys.tasksByStatus + status }];
    return scope.setsOfRuntimes(keys, 'task') ?? [{ key: keys.tasks, isChunked: true }];
  });
  return readPage(store, { kind: 'task', indexes, load }, input);
}

export async function findHolder(store: Store, identity: Identity): Promise<StoredTask | undefined> {
  const [name, field] = [nameOf(identity), keyFieldOf(identity)];
  if (name === undefined || field === undefined) return undefined;
  const id = await store.view(homeOf(store, identity.owner, name), (reader) =>
    reader.field(reader.keys.taskKeys, field),
  );
  return id === undefined ? undefined : readTask(store, id);
}
