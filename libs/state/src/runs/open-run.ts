import type { Routine, RunStatus, Trigger } from '@tickwright/core';
import type { ChildCalls, OpenWait, StepPath, WaitKind } from '@tickwright/runtime';
import { emit } from '../activity.ts';
import type { Change, Reader } from '../change/change.ts';
import { numberIn, parseOptional, rareColumn, textIn } from '../columns.ts';
import { type RoutineRef, findRoutine, holdRoutine, releaseRoutine } from '../fleet/routines.ts';
import { OVERHEAD, charge, roughly } from '../storage/charges.ts';
import {
  type MissingCode,
  type Work,
  deleteWork,
  loadWork,
  makeDue,
  newWork,
  saveWork,
} from '../work/leases.ts';
import type { BodyMarks } from './run-body.ts';

/** Why a run is parked. Its work's `due` is when it goes on at the latest. */
interface Parked {
  /** Shown as the run's `reason`. */
  kind: WaitKind;
}

/** A step's wait for something outside its worker. Whoever removes this has ended the wait, so it ends once. */
export interface StoredWait extends OpenWait {
  until: number;
  approvalId?: string;
  /** A denial is the step's output, and does not cancel the run. */
  goesOnIfDenied?: true;
  /** With the place of the next to start, and those that are open. */
  children?: ChildCalls & { next: number; open: string[] };
}

/** What few runs have. */
interface Rare extends BodyMarks {
  /** A run of a catch-up, a backfill or a resume waits its turn, whatever `overlap` says. */
  keepsPlace?: true;
  /** Its tick plus its jitter, or the time that it was started for. */
  notBefore?: number;
  wait?: Parked;
  /** They outlast a claim that is for another part of the run. While this is set, its holder's steps may be behind. */
  waits?: StoredWait[];
  /** A wait ended while a worker held it, so it is due again as soon as it parks. */
  hasEndedWait?: true;
  /** The limits at which it had a place when it last parked. */
  limits?: string[];
  /** A limit had room while a worker held it, which may have been about to park it. */
  isWoken?: true;
  usedEvents?: string[];
  resumedAt?: number;
  /** Set while it is deferred, because a worker had no room for it. */
  neededBytes?: number;
  /** The name under which later events of its key find it, and how many events it has had. */
  debounce?: { name: string; events: number };
  missing?: MissingCode;
  routine?: RoutineRef;
  /** It is in the index of runs with an unknown outcome. */
  hasUnknown?: true;
  /** Its steps hold results that came late, while another worker had it. */
  hasLateResults?: true;
  /** How it had ended when it was opened again. */
  reopenedFrom?: RunStatus;
  /** The step or the item that waits for it. */
  parent?: { id: string; path: StepPath };
  /** In the queue of its concurrency key. */
  keyPlace?: 'first' | 'behind';
  /** What its own hash is charged. */
  spilledBytes?: number;
}

/** A run from its acceptance to its end. One that failed, or succeeded past an unknown call, is kept in this form too. */
export interface OpenRun {
  id: string;
  work: Work;
  taskId: string | undefined;
  owner: string;
  runtime: string;
  trigger: Trigger;
  tick: number;
  totalSteps: number;
  /** Of the task's definition. */
  edition: number;
  startedAt: number | undefined;
  /** The newest lines of its steps. A short run has no others, so it needs no key of its own. */
  journal: string;
  /** How often something was moved to its own hash, which holds the older steps and the task's state as it first saw it. */
  spills: number;
  /** What its record is charged. It is not stored. */
  weight: number;
  rare: Rare;
}

const SHORT_COLUMN = 64;

export interface NewRun {
  trigger: Trigger;
  tick: number;
  /** Its steps, or the name to look up. */
  routine: Routine | string;
  keepsPlace?: true;
  notBefore?: number;
}

/** `home` is its task, or stands in for one. The caller saves the run. */
export function newRun(
  change: Change,
  home: { id?: string; owner: string; runtime: string; pool: string; edition?: number },
  { trigger, tick, routine: wanted, keepsPlace, notBefore }: NewRun,
): OpenRun {
  const { routine, totalSteps } =
    typeof wanted === 'string'
      ? findRoutine(change, home.runtime, wanted)
      : { routine: undefined, totalSteps: wanted.length };
  holdRoutine(change, routine);
  const id = change.newId('run');
  return {
    id,
    work: newWork(id, home.pool),
    taskId: home.id,
    owner: home.owner,
    runtime: home.runtime,
    trigger,
    tick,
    totalSteps,
    edition: home.edition ?? 0,
    startedAt: undefined,
    journal: '',
    spills: 0,
    weight: 0,
    rare: { keepsPlace, notBefore, routine },
  };
}

export function runIn(work: Work): OpenRun {
  const [
    taskId,
    owner = '',
    runtime = '',
    trigger,
    tick,
    totalSteps,
    edition,
    startedAt,
    spills,
    journal = '',
    rare,
  ] = work.columns as string[];
  return {
    id: work.id,
    work,
    taskId: textIn(taskId),
    owner,
    runtime,
    trigger: trigger as Trigger,
    tick: Number(tick),
    totalSteps: Number(totalSteps),
    edition: Number(edition),
    startedAt: numberIn(startedAt),
    journal,
    spills: Number(spills),
    weight: weightOfRun(work),
    rare: parseOptional<Rare>(rare) ?? {},
  };
}

function workOf({
  work,
  taskId,
  owner,
  runtime,
  trigger,
  tick,
  totalSteps,
  edition,
  startedAt,
  spills,
  journal,
  rare,
}: OpenRun): Work {
  work.columns = [
    taskId,
    owner,
    runtime,
    trigger,
    tick,
    totalSteps,
    edition,
    startedAt,
    spills,
    journal,
    rareColumn(rare),
  ];
  return work;
}

export function loadRun(reader: Reader, id: string): OpenRun | undefined {
  const work = loadWork(reader, id);
  return work && runIn(work);
}

/** Reads each only when its turn comes, since the end of one run may change another. */
export function* loadEach(reader: Reader, ids: Iterable<string>): Generator<OpenRun> {
  for (const id of ids) {
    const run = loadRun(reader, id);
    if (run) yield run;
  }
}

/** Short columns are part of the overhead. A task's one running run has none, since the task's own weight covers it. */
export function weightOfRun({ id, leaseName, holder, columns }: Work): number {
  let bytes = 0;
  for (const column of columns)
    if (typeof column === 'string' && column.length > SHORT_COLUMN) bytes += Buffer.byteLength(column);
  return roughly(bytes) + (holder !== undefined && leaseName !== id ? 0 : OVERHEAD.openRun);
}

export function chargedWorkOf(change: Change, run: OpenRun): Work {
  const weight = weightOfRun(workOf(run));
  charge(change, run.owner, 'history', weight - run.weight);
  run.weight = weight;
  return run.work;
}

/** For a run whose record is deleted. Saving it again charges it afresh. */
export function refundRun(change: Change, run: OpenRun): void {
  charge(change, run.owner, 'history', -run.weight);
  run.weight = 0;
}

/** Returns the record as it is stored. */
export function saveRun(change: Change, run: OpenRun): string {
  return saveWork(change, chargedWorkOf(change, run));
}

export function deleteOpenRun(change: Change, run: OpenRun): void {
  deleteWork(change, run.work);
  releaseRoutine(change, run.rare.routine);
  refundRun(change, run);
}

/** Takes a wait off its run, which is then to go on. The caller saves the run. */
export function wakeFromWait(change: Change, run: OpenRun, ended: StoredWait): void {
  const { work, rare } = run;
  rare.waits = rare.waits?.filter((wait) => wait !== ended);
  if (work.holder === undefined) makeDue(change, work, change.now);
  else rare.hasEndedWait = true;
}

export function statusOfOpen({ work, rare }: OpenRun): RunStatus {
  return work.holder !== undefined ? 'RUNNING' : rare.wait ? 'WAITING' : 'QUEUED';
}

export function emitOfRun(change: Change, type: string, run: OpenRun, fields?: string): void {
  emit(change, type, run, { taskId: run.taskId, runId: run.id, fields });
}
