import type { Trigger } from '@tickwright/core';
import { type WaitKind, hasUnknownCall } from '@tickwright/runtime';
import type { Change, Reader } from './change/change.ts';
import { numberIn, parseOptional, splitColumns, textIn } from './columns.ts';
import { loadWorkers } from './fleet/fleet.ts';
import { FORMAT_VERSION, loadStamp } from './fleet/stamp.ts';
import { addToRuntime, ownerTasksKey } from './list-indexes.ts';
import { saveFailedRun } from './runs/failed-runs.ts';
import { addOtherRow, loadRow } from './runs/history.ts';
import { type OpenRun, loadRun, saveRun } from './runs/open-run.ts';
import { loadSteps } from './runs/open-steps.ts';
import { indexAsUnknown, noteUnknown } from './runs/unknown-runs.ts';
import {
  countAlert,
  countApproval,
  countEnvelope,
  countEvents,
  countRowsAndSteps,
  countTasks,
  grantRoom,
} from './storage/count-stored.ts';
import { type TaskRecord, decodeTask, encodeTask, loadTask, loadWholeTask } from './tasks/task-record.ts';
import { listAsFailing } from './tasks/failure-count.ts';
import { indexIfBounded } from './tasks/task-status.ts';
import { type Work, newWork, saveWork } from './work/leases.ts';

// Turns a partition of format 2 into format 3. Each commit converts a page and moves the cursor in `meta`, so any
// process can go on from there, and no page is converted twice.

const OLD_FORMAT = 2;
/** The format of a partition between its fence and its last page. No release works on such a partition. */
const HALF_MIGRATED = 2.5;

const OLD_NAMES = {
  clock: 'clock',
  taskRecords: 'task-records',
  ownerCounts: 'owner-counts',
  envelopeNames: 'envelope-names',
  open: 'open:',
  failed: 'failed:',
  alerts: 'alerts',
  leavers: 'leavers',
  offers: 'offers:',
  /** The limits in order of name, for as long as the migration needs that. */
  limitsToMigrate: 'limits-to-migrate',
};

const CURSOR_FIELD = 'migration';
const FENCE_NOTE = 'This key stops processes of format 2 from writing.';
const PAGE_SIZE = 500;
/** A page of tasks ends once it has this many runs. */
const RUNS_PER_PAGE = 100;

const WORK_FIELDS = ['pool', 'lease', 'holder', 'due', 'takeovers', 'offeredFor', 'cancel'] as const;
/** All that a run's hash held beside its steps and its pinned state. */
const RUN_FIELDS = [
  ...WORK_FIELDS,
  ...(['about', 'plan', 'status', 'reason', 'startedAt', 'definition', 'keepsPlace'] as const),
  ...(['notBefore', 'wait', 'limits', 'woken', 'usedEvents'] as const),
];

type Fields<Name extends string> = Partial<Record<Name, string>>;
type OldRun = Fields<(typeof RUN_FIELDS)[number]>;

export function needsMigration(format: number | undefined): boolean {
  return format === OLD_FORMAT || format === HALF_MIGRATED;
}

function oldKey({ keys }: Reader, name: keyof typeof OLD_NAMES, id = ''): string {
  return keys.base + OLD_NAMES[name] + id;
}

export interface SignsOfLife {
  /** Each as its host and process id. */
  workers: string[];
  hasLeases: boolean;
  /** The microsecond of the newest id. */
  lastId: number;
}

/** Undefined once the partition is fenced. All is read at one instant, so a new worker is never taken for an old one. */
export function loadSignsOfLife(reader: Reader): SignsOfLife | undefined {
  const signs = {
    workers: loadWorkers(reader).map(({ host, pid }) => `${host}, pid ${pid}`),
    hasLeases: reader.scored(reader.keys.deadlines, { min: reader.now, limit: 1 }).length > 0,
    lastId: Number(reader.get(oldKey(reader, 'clock')) ?? 0),
  };
  return loadStamp(reader)?.format === OLD_FORMAT ? signs : undefined;
}

/**
 * Shuts the old release out. An idle API cannot be seen, so the keys that its scripts read before they change a task,
 * replace an envelope or make an id are left with a type on which those reads fail. Redis undoes nothing when a script
 * fails, so `clock` alone would not do: many of them write before they read it.
 */
export function fenceOldRelease(change: Change): void {
  const { keys } = change;
  if (loadStamp(change)?.format !== OLD_FORMAT) return;
  copyMembers(change, keys.limits, oldKey(change, 'limitsToMigrate'));
  moveSet(change, oldKey(change, 'alerts'), keys.alerts);
  moveSet(change, oldKey(change, 'leavers'), keys.cancelledWaiters);
  for (const name of ['taskRecords', 'ownerCounts', 'envelopeNames'] as const) {
    const key = oldKey(change, name);
    if (change.count(['EXISTS', key]) > 0) change.send('RENAME', key, keys[name]);
    change.send('SET', key, FENCE_NOTE);
  }
  const clock = oldKey(change, 'clock');
  const lastId = change.get(clock) ?? '0';
  if (change.newSerial() <= Number(lastId)) change.send('SET', keys.lastId, lastId);
  change.send('DEL', clock);
  change.send('HSET', clock, 'note', FENCE_NOTE);
  change.send('HSET', keys.meta, 'format', String(HALF_MIGRATED), CURSOR_FIELD, '0 ');
}

/** Adds the members of a set of either kind to a sorted set, all with the score 0. */
function copyMembers(change: Change, from: string, to: string): void {
  change.send('ZUNIONSTORE', to, '2', to, from, 'WEIGHTS', '0', '0');
}

function moveSet(change: Change, from: string, to: string): void {
  copyMembers(change, from, to);
  change.send('UNLINK', from);
}

/** Converts the page that follows an id. Returns the last id of that page, or undefined if there was none. */
type Stage = (change: Change, after: string) => string | undefined;

const STAGES: Stage[] = [
  migrateTasks,
  // No smaller index has every envelope that is firing.
  eachMember(({ keys }) => keys.envelopes, migrateFire),
  eachMember(({ keys }) => keys.alerts, migrateAlert),
  eachMember(
    (change) => oldKey(change, 'limitsToMigrate'),
    (change, id) => moveSet(change, oldKey(change, 'offers', id), change.keys.reservations + id),
  ),
  indexRuns,
  indexTasksForLists,
  ...[
    countTasks,
    countRowsAndSteps,
    countEvents,
    eachMember(({ keys }) => keys.envelopes, countEnvelope),
    eachMember(({ keys }) => keys.approvals, countApproval),
    eachMember(({ keys }) => keys.alerts, countAlert),
    grantRoom,
  ].map(
    (count): Stage =>
      (change, after) =>
        change.peek(() => count(change, after)),
  ),
];

export interface Progress {
  /** Undefined once the partition has format 3. */
  cursor: string | undefined;
  /** The cursor was not where the caller had seen it, so nothing was done. */
  isOvertaken: boolean;
}

export function loadMigrationCursor(reader: Reader): string | undefined {
  return reader.field(reader.keys.meta, CURSOR_FIELD);
}

export function migratePage(change: Change, seen: string): Progress {
  const stored = loadMigrationCursor(change);
  if (stored !== seen) return { cursor: stored, isOvertaken: true };
  const [stage, after = ''] = seen.split(' ');
  const last = STAGES[Number(stage)]?.(change, after);
  const next = last === undefined ? Number(stage) + 1 : Number(stage);
  const cursor = next < STAGES.length ? `${next} ${last ?? ''}` : undefined;
  change.setField(change.keys.meta, CURSOR_FIELD, cursor);
  if (cursor === undefined) {
    change.setField(change.keys.meta, 'format', String(FORMAT_VERSION));
    change.delete(oldKey(change, 'limitsToMigrate'));
  }
  return { cursor, isOvertaken: false };
}

function eachMember(keyOf: (change: Change) => string, migrate: (change: Change, id: string) => void): Stage {
  return (change, after) => {
    const ids = change.peek(() => change.members(keyOf(change), { min: `(${after}`, limit: PAGE_SIZE }));
    for (const id of ids) migrate(change, id);
    return ids.at(-1);
  };
}

function loadFields<Name extends string>(change: Change, key: string, names: readonly Name[]): Fields<Name> {
  return Object.fromEntries(names.map((name) => [name, change.field(key, name)])) as Fields<Name>;
}

function workFrom(id: string, old: Fields<(typeof WORK_FIELDS)[number]>): Work {
  const isHeld = old.holder !== undefined;
  return {
    ...newWork(id, old.pool ?? ''),
    leaseName: old.lease ?? id,
    holder: old.holder,
    due: isHeld ? undefined : numberIn(old.due),
    takeovers: numberIn(old.takeovers) ?? 0,
    takeoverAt: isHeld ? numberIn(old.offeredFor) : undefined,
    cancel: old.cancel,
  };
}

function migrateFire(change: Change, id: string): void {
  const key = oldKey(change, 'open', id);
  if (change.peek(() => change.field(key, 'holder')) === undefined) return;
  saveWork(change, workFrom(id, loadFields(change, key, WORK_FIELDS)));
  change.delete(key);
}

function migrateAlert(change: Change, id: string): void {
  const key = oldKey(change, 'open', id);
  const { type, data, attempts, ...old } = loadFields(change, key, [
    ...WORK_FIELDS,
    'type',
    'data',
    'attempts',
  ]);
  if (type === undefined) return;
  saveWork(change, { ...workFrom(id, old), columns: [type, data, attempts ?? 0] });
  change.delete(key);
}

/** Newest first. A task with no open or failed run is already in format 3. */
function migrateTasks(change: Change, before: string): string | undefined {
  const { keys } = change;
  const ids = change.indexed(keys.tasks, '', before || '~', PAGE_SIZE);
  const records = change.peek(() => ids.map((id) => [id, change.field(keys.taskRecords, id)] as const));
  let runs = 0;
  for (const [id, record] of records) {
    if (record !== undefined) runs += migrateTask(change, id, record);
    if (runs >= RUNS_PER_PAGE) return id;
  }
  return ids.at(-1);
}

/** Returns how many runs it converted. */
function migrateTask(change: Change, id: string, record: string): number {
  const { keys } = change;
  const { failed, ...rest }: TaskRecord & { failed?: string } = decodeTask(id, record);
  const task: TaskRecord = { ...rest, rows: undefined, hasKeptRuns: failed === undefined ? undefined : true };
  // The column that now counts the rows listed the open runs.
  const open = textIn(splitColumns(record)[10])?.split(' ') ?? [];
  const runIds = [...open, ...(task.queued ?? []), ...(failed === undefined ? [] : [failed])];
  if (runIds.length === 0) return 0;

  const editions = new Map<string, number>();
  for (const runId of runIds) {
    const key = oldKey(change, runId === failed ? 'failed' : 'open', runId);
    const old = loadFields(change, key, RUN_FIELDS);
    if (old.about === undefined) continue;
    const run = runFrom(runId, old);
    if (old.definition !== undefined) {
      run.edition = editions.get(old.definition) ?? -1 - editions.size;
      editions.set(old.definition, run.edition);
    }
    // Format 2 gave a run its task's pool when it left the queue.
    if (task.queued?.includes(runId)) run.work.pool = task.pool;
    // An old API that approves after the fence ends the wait, and then fails to add the job.
    if (old.reason === 'approval' && old.wait === undefined)
      change.addMember(keys.timers + run.work.pool, runId, run.work.due);
    moveSteps(change, key, run, task);
    (runId === failed ? saveFailedRun : saveRun)(change, run);
  }

  for (const [definition, edition] of editions) {
    change.setField(keys.pastDefinitions + id, String(edition), definition);
    task.edition = 0;
  }
  for (const runId of open.filter((each) => each !== task.exclusive)) {
    change.addMember(keys.overlapping + id, runId);
    if (task.overlap !== 'allow') task.hasOverlapped = true;
  }
  change.setField(keys.taskRecords, id, encodeTask(task));
  return runIds.length;
}

/** Format 2 had no index by runtime, failure or bounds, and one set of an owner's tasks whatever their status. */
function indexTasksForLists(change: Change, before: string): string | undefined {
  const { keys } = change;
  const ids = change.indexed(keys.tasks, '', before || '~', PAGE_SIZE);
  // A chunked index takes its ids oldest first.
  for (const task of change.peek(() => ids.toReversed().flatMap((id) => loadTask(change, id) ?? []))) {
    addToRuntime(change, task);
    if (task.failures !== undefined) listAsFailing(change, task);
    const whole =
      task.status === 'active' && task.timetable
        ? change.peek(() => loadWholeTask(change, task.id))
        : undefined;
    if (whole?.definition.schedule) indexIfBounded(change, task.id, whole.definition.schedule);
    if (task.status === 'active') continue;
    change.removeMember(keys.ownerTasks + task.owner, task.id);
    change.addMember(ownerTasksKey(keys, task.owner, task.status), task.id);
  }
  return ids.at(-1);
}

/** Format 2 had no index of unknown outcomes, or of an owner's rows by status, so every run is read once. */
function indexRuns(change: Change, before: string): string | undefined {
  const ids = change.indexed(change.keys.runs, '', before || '~', RUNS_PER_PAGE);
  for (const id of ids) {
    const [row, open] = change.peek(() => [loadRow(change, id), loadRun(change, id)] as const);
    if (open && [...loadSteps(change, open).values()].some(({ status }) => status === 'unknown')) {
      noteUnknown(change, open, true);
      saveRun(change, open);
    }
    if (row?.taskId === undefined) continue;
    const [isUnknown, isOther] = [hasUnknownCall(row.steps), row.status !== 'SUCCESS'];
    const task = (isUnknown || isOther) && loadTask(change, row.taskId);
    if (!task) continue;
    if (isOther) addOtherRow(change, task, row);
    if (isUnknown) {
      indexAsUnknown(change, { id, owner: task.owner }, true);
      task.hasKeptRuns = true;
    }
    // Its bytes are charged by a later stage.
    change.setField(change.keys.taskRecords, task.id, encodeTask(task));
  }
  return ids.at(-1);
}

/** Steps and pinned state have the same fields as before, so the hash is renamed, however large it is. */
function moveSteps(change: Change, from: string, run: OpenRun, { state }: TaskRecord): void {
  const key = change.keys.steps + run.id;
  change.send('RENAME', from, key);
  change.send('HDEL', key, ...RUN_FIELDS);
  // Format 2 pinned the state when a run first asked for it, which this one may have yet to do.
  if (state && run.startedAt !== undefined) change.send('HSETNX', key, 'state', JSON.stringify(state));
  run.spills = 1;
}

function runFrom(id: string, old: OldRun): OpenRun {
  const [owner = '', runtime = '', taskId = ''] = old.about?.split('\t') ?? [];
  const [trigger, tick, totalSteps] = old.plan?.split('\t') ?? [];
  return {
    id,
    work: workFrom(id, old),
    taskId,
    owner,
    runtime,
    trigger: trigger as Trigger,
    tick: Number(tick),
    totalSteps: Number(totalSteps),
    edition: 0,
    startedAt: numberIn(old.startedAt),
    journal: '',
    spills: 0,
    weight: 0,
    rare: {
      keepsPlace: old.keepsPlace === undefined ? undefined : true,
      notBefore: numberIn(old.notBefore),
      ...waitFrom(old),
      limits: old.limits?.split(' '),
      isWoken: old.woken === undefined ? undefined : true,
      usedEvents: parseOptional(old.usedEvents),
    },
  };
}

function waitFrom({ wait, reason, due }: OldRun): Pick<OpenRun['rare'], 'wait' | 'waits'> {
  const { slot, approval } = parseOptional<{ slot: string; approval?: string }>(wait) ?? {};
  if (slot === undefined) return { wait: reason === undefined ? undefined : { kind: reason as WaitKind } };
  // A run that was claimed at its deadline has lost its reason, and may still have its wait.
  const kind = approval === undefined ? 'event' : 'approval';
  return { wait: { kind }, waits: [{ kind, path: slot, until: numberIn(due) ?? 0, approvalId: approval }] };
}
