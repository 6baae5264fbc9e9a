import type { Lineage, Overlap, RunStatus, TaskStatus } from '@tickwright/core';
import type { State } from '@tickwright/runtime';
import { emit } from '../activity.ts';
import type { Change, Reader } from '../change/change.ts';
import { joinColumns, numberIn, splitColumns, textIn } from '../columns.ts';
import { OVERHEAD, charge, roughly, setChargedField, weightOfField } from '../storage/charges.ts';
import { type Definition, decodeDefinition } from './definition-codec.ts';
import type { Pause } from './owners.ts';

// A task is two values: its definition, which may be large, and this small record.

/** What follows from the definition, copied here so that ending a run need not read that. */
export interface Policies {
  runtime: string;
  pool: string;
  timetable?: string;
  /** Stands for the type and the key of the events that start it. */
  channel?: string;
  maxRuns?: number;
  overlap?: Overlap;
  pauseAfter?: number;
  keepRuns?: number;
  keepFor?: number;
  fullOutputs?: true;
  /** Of a one-off that a run scheduled. */
  lineage?: Lineage;
}

/** What a later registration finds a task by: its key, else its digest. A plain task has neither. */
export interface Identity {
  owner: string;
  key?: string;
  /** Of the content that it was registered with, if that asked to `deduplicate`. */
  digest?: string;
}

export interface TaskRecord extends Policies, Identity {
  id: string;
  status: TaskStatus;
  /** Rises with each change of definition or status. */
  revision: number;
  /** Rises with each change of definition, from 0. A run names the one that it was accepted with. */
  edition?: number;
  priority: number;
  /** Every tick up to here has its answer. */
  watermark: number;
  scheduledRuns?: number;
  /** Its schedule has run out, and only its `on` keeps it live. */
  isScheduleOver?: true;
  /** The open run that has the task's lease. Runs that may overlap are in a set of their own, so this record stays cold. */
  exclusive?: string;
  /** The runs that wait their turn, in order. */
  queued?: string[];
  /** Its `overlap` was once `allow`, so some such runs may still be open. */
  hasOverlapped?: true;
  /** Events have started runs of it, which are in a set of their own. */
  hasEventRuns?: true;
  /** Some of its runs have had a body. */
  hasRunBodies?: true;
  /** It was the first task on its timetable, so it is charged for that and its job. */
  openedTimetable?: true;
  /** The ended rows of its history, if they have been counted. */
  rows?: number;
  /** How many of its rows are no success, or with overlap only that some may be. While none is, no status is read. */
  otherRows?: number;
  /** Some of its runs have failed or had an unknown outcome, so a row may not be all that is kept of one. */
  hasKeptRuns?: true;
  /** Failed runs since the last success or resume, except those that are counted beside the record. */
  failures?: number;
  /** An alert said so. Unlike the count of failures, this outlasts a pause. */
  isFailing?: true;
  paused?: Pause;
  /** What `setState` saved, each value as JSON text. */
  state?: State;
  lastRunAt?: number;
  lastStatus?: RunStatus;
  updatedAt?: number;
  endedAt?: number;
}

export interface StoredTask {
  id: string;
  record: TaskRecord;
  definition: Definition;
}

const OWN_COLUMN = new Set<string>([
  'id',
  'owner',
  'runtime',
  'pool',
  'timetable',
  'status',
  'revision',
  'priority',
  'watermark',
  'lastRunAt',
  'lastStatus',
  'rows',
  'exclusive',
] satisfies (keyof TaskRecord)[]);

export function encodeTask(task: TaskRecord): string {
  let rest: Record<string, unknown> | undefined;
  for (const name in task) {
    const value = task[name as keyof TaskRecord];
    if (value !== undefined && !OWN_COLUMN.has(name)) (rest ??= {})[name] = value;
  }
  return joinColumns([
    task.owner,
    task.runtime,
    task.pool,
    task.timetable,
    task.status,
    task.revision,
    task.priority,
    task.watermark,
    task.lastRunAt,
    task.lastStatus,
    task.rows,
    task.exclusive,
    rest && JSON.stringify(rest),
  ]);
}

export function decodeTask(id: string, text: string): TaskRecord {
  const [
    owner,
    runtime,
    pool,
    timetable,
    status,
    revision,
    priority,
    watermark,
    lastRunAt,
    lastStatus,
    rows,
    exclusive,
    rest,
  ] = splitColumns(text);
  const task = {
    id,
    owner,
    runtime,
    pool,
    timetable: textIn(timetable),
    status,
    revision: Number(revision),
    priority: Number(priority),
    watermark: Number(watermark),
    lastRunAt: numberIn(lastRunAt),
    lastStatus: textIn(lastStatus),
    rows: numberIn(rows),
    exclusive: textIn(exclusive),
  } as TaskRecord;
  return rest ? Object.assign(task, JSON.parse(rest) as object) : task;
}

export function loadTask(reader: Reader, id: string): TaskRecord | undefined {
  const text = reader.field(reader.keys.taskRecords, id);
  return text === undefined ? undefined : decodeTask(id, text);
}

/** For a task that has open runs or history, and so cannot have been deleted. */
export function expectTask(reader: Reader, id: string): TaskRecord {
  const task = loadTask(reader, id);
  if (!task) throw new Error(`the record of ${id} is missing`);
  return task;
}

export function taskOfRun(
  reader: Reader,
  { taskId }: { taskId: string | undefined },
): TaskRecord | undefined {
  return taskId === undefined ? undefined : expectTask(reader, taskId);
}

/**
 * The definition is only peeked at: it changes with the record, which is read in the same round or an earlier one.
 * `bytes` is its length.
 */
export function loadWholeTask(reader: Reader, id: string): (StoredTask & { bytes: number }) | undefined {
  const record = loadTask(reader, id);
  const json = reader.peek(() => reader.field(reader.keys.taskDefinitions, id));
  return record && json !== undefined
    ? { id, record, definition: decodeDefinition(json), bytes: json.length }
    : undefined;
}

/** Writes nothing if nothing has changed. Returns the record as it is stored. */
export function saveTask(change: Change, task: TaskRecord): string {
  const text = encodeTask(task);
  const stored = change.field(change.keys.taskRecords, task.id);
  if (text === stored) return text;
  change.setField(change.keys.taskRecords, task.id, text);
  charge(change, task.owner, 'tasks', weightOfTask(task, text) - weightOfTask(task, stored));
  return text;
}

/** Of its record, without its definition. */
export function weightOfTask({ openedTimetable }: TaskRecord, text: string | undefined): number {
  if (text === undefined) return 0;
  return OVERHEAD.task + (openedTimetable ? OVERHEAD.timetable : 0) + roughly(Buffer.byteLength(text));
}

export function addTask(change: Change, task: TaskRecord, definition: string): void {
  const text = encodeTask(task);
  change.setField(change.keys.taskRecords, task.id, text);
  change.setField(change.keys.taskDefinitions, task.id, definition);
  charge(
    change,
    task.owner,
    'tasks',
    weightOfTask(task, text) + weightOfField(Buffer.byteLength(definition)),
  );
}

/** Deletes its record and all its definitions. */
export function removeTask(change: Change, task: TaskRecord): void {
  const { taskRecords, pastDefinitions } = change.keys;
  charge(change, task.owner, 'tasks', -weightOfTask(task, change.field(taskRecords, task.id)));
  change.setField(taskRecords, task.id, undefined);
  setDefinition(change, task, undefined);
  const editions = task.edition === undefined ? [] : change.fields(pastDefinitions + task.id).keys();
  for (const edition of editions) setPastDefinition(change, task, Number(edition), undefined);
  if (task.edition) setPastOutlines(change, task, undefined);
}

export function setDefinition(change: Change, { id, owner }: TaskRecord, json: string | undefined): void {
  setChargedField(change, { owner, kind: 'tasks', key: change.keys.taskDefinitions, name: id }, json);
}

export function setPastDefinition(
  change: Change,
  { id, owner }: TaskRecord,
  edition: number,
  json: string | undefined,
): void {
  const key = change.keys.pastDefinitions + id;
  setChargedField(change, { owner, kind: 'tasks', key, name: String(edition) }, json);
}

export function setPastOutlines(change: Change, { id, owner }: TaskRecord, json: string | undefined): void {
  setChargedField(change, { owner, kind: 'tasks', key: change.keys.pastOutlines, name: id }, json);
}

/** Undefined also once it has run out. */
export function scheduleOf({ record, definition }: StoredTask): Definition['schedule'] {
  return record.isScheduleOver ? undefined : definition.schedule;
}

export function isLive({ status }: TaskRecord): boolean {
  return status === 'active' || status === 'paused';
}

export function emitOfTask(
  change: Change,
  type: string,
  task: TaskRecord,
  runId?: string,
  fields?: object,
): void {
  emit(change, type, task, { taskId: task.id, runId, fields: fields && JSON.stringify(fields) });
}

/** The field under which the task is found by its key or its digest. No key holds a line break, so they cannot meet. */
export function nameOf({ key, digest }: Identity): string | undefined {
  return key ?? (digest && `\n${digest}`);
}

export function keyFieldOf(identity: Identity): string | undefined {
  const name = nameOf(identity);
  return name === undefined ? undefined : `${identity.owner}\n${name}`;
}

export function mayOverlap({ overlap, hasOverlapped, hasEventRuns }: TaskRecord): boolean {
  return overlap === 'allow' || hasOverlapped === true || hasEventRuns === true;
}

/** The runs that are past the queue, oldest first, and then those from events. */
export function openRunsOf(reader: Reader, task: TaskRecord): string[] {
  const all = (key: string): string[] =>
    reader.peek(() => reader.members(key + task.id, { limit: Number.MAX_SAFE_INTEGER }));
  const ids = mayOverlap(task) ? all(reader.keys.overlapping) : [];
  const ofPolicy = task.exclusive === undefined ? ids : [...ids, task.exclusive].sort();
  return task.hasEventRuns ? [...ofPolicy, ...all(reader.keys.eventRuns)] : ofPolicy;
}

type Latest = Pick<TaskRecord, 'lastRunAt' | 'lastStatus'>;

/** While runs may overlap, these are kept beside the record, which every one of them would otherwise rewrite. */
export function noteLatest(change: Change, task: TaskRecord, latest: Latest): void {
  if (task.overlap !== 'allow' && !task.hasEventRuns) return void Object.assign(task, latest);
  for (const [name, value] of Object.entries(latest))
    change.setField(change.keys.latestRuns, `${task.id} ${name}`, String(value));
}

export function loadLatest(reader: Reader, task: TaskRecord): Latest {
  const beside = (name: keyof Latest): string | undefined =>
    task.overlap === 'allow' || task.hasEventRuns
      ? reader.peek(() => reader.field(reader.keys.latestRuns, `${task.id} ${name}`))
      : undefined;
  return {
    lastRunAt: numberIn(beside('lastRunAt')) ?? task.lastRunAt,
    lastStatus: (beside('lastStatus') as RunStatus | undefined) ?? task.lastStatus,
  };
}

export function forgetLatest(change: Change, { id }: TaskRecord): void {
  for (const name of ['lastRunAt', 'lastStatus'])
    change.setField(change.keys.latestRuns, `${id} ${name}`, undefined);
}
