import {
  type Caller,
  type RunStatus,
  type Task,
  type TaskStatus,
  maySee,
  nextTick,
  notFound,
  toInstant,
} from '@tickwright/core';
import { type State, valuesOf } from '@tickwright/runtime';
import { numberIn, splitColumns, textIn } from '../store/columns.ts';
import { createdAtOf, partitionOfId } from '../store/ids.ts';
import type { Store } from '../store/store.ts';
import { type Definition, decodeDefinition } from './definition-codec.ts';

/** The part of the record that follows from the definition, for the scripts to act on. */
export interface Derived {
  runtime: string;
  pool: string;
  timetable?: string;
  maxRuns?: number;
  overlap?: string;
  pauseAfter?: number;
  keepRuns?: number;
  keepFor?: number;
  fullOutputs?: true;
}

export interface Pause {
  by: string;
  at: number;
  reason?: string;
}

export interface TaskRecord extends Derived {
  owner: string;
  key?: string;
  /** Of the content that it was registered with, if that asked to `deduplicate`. */
  digest?: string;
  status: TaskStatus;
  /** Rises with each change of definition or status. */
  revision: number;
  /** Every tick up to here has its answer. */
  watermark: number;
  scheduledRuns?: number;
  open?: string[];
  queued?: string[];
  /** The newest failed run. */
  failed?: string;
  paused?: Pause;
  /** What `setState` saved, each value as JSON text. */
  state?: State;
  lastRunAt?: number;
  lastStatus?: RunStatus;
  updatedAt?: number;
}

export interface StoredTask {
  id: string;
  partition: number;
  record: TaskRecord;
  definition: Definition;
}

/** See store/lua/task-record.lua. */
function decodeRecord(text: string): TaskRecord {
  const [
    owner,
    runtime,
    pool,
    timetable,
    status,
    revision,
    ,
    watermark,
    lastRunAt,
    lastStatus,
    open,
    ,
    rest,
  ] = splitColumns(text);
  const record = {
    owner,
    runtime,
    pool,
    timetable: textIn(timetable),
    status,
    revision: Number(revision),
    watermark: Number(watermark),
    lastRunAt: numberIn(lastRunAt),
    lastStatus: textIn(lastStatus),
    open: textIn(open)?.split(' '),
  } as TaskRecord;
  return rest ? Object.assign(record, JSON.parse(rest) as object) : record;
}

/** Grouped apart: sharing would put the two groups of `readTask` out of step, and let a full one overtake the other. */
export async function readRecord(store: Store, id: string): Promise<TaskRecord | undefined> {
  const { taskRecords } = store.keys(partitionOfId(id));
  const text = await store.hget(taskRecords, id, `${taskRecords} alone`);
  return text === null ? undefined : decodeRecord(text);
}

/** The record is read first, so that a definition is never older than the revision that it comes with. */
export async function readTask(store: Store, id: string): Promise<StoredTask | undefined> {
  const partition = partitionOfId(id);
  const [record, definition] = await Promise.all([
    store.hget(store.keys(partition).taskRecords, id),
    store.hget(store.keys(partition).taskDefinitions, id),
  ]);
  if (record === null || definition === null) return undefined;
  return {
    id,
    partition,
    record: decodeRecord(record),
    definition: decodeDefinition(definition),
  };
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

export function showPause({ by, at, reason }: Pause): NonNullable<Task['paused']> {
  return { by, at: toInstant(at), reason };
}

/** A tick that is due and has no answer yet still counts as the next, so an overdue task shows as one. */
export function nextRunOf({ record, definition }: StoredTask): string | null {
  return record.status === 'active' ? instantOrNull(nextTick(definition.schedule, record.watermark)) : null;
}

export function showTask(task: StoredTask): Task {
  const { id, record, definition } = task;
  const { since, version, overlap = 'skip', catchUp = 'latest', ...content } = definition;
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
