import { type Routine, TickwrightError, fieldError, formatBytes, quote } from '@tickwright/core';
import {
  type LateResult,
  type Settlement,
  type StepChanges,
  type StepPath,
  type StepRecord,
  changesToAdopt,
  changesToGoOn,
  changesToResume,
  describePath,
  hasUnknownCall,
  isInDoubt,
  isOnlyObstacle,
  restateFailure,
  resumedChild,
  runOutputJson,
  settledRecord,
} from '@tickwright/runtime';
import type { Change, Reader } from '../change/change.ts';
import { findRoutine, holdRoutine, loadRoutineBody, releaseRoutine } from '../fleet/routines.ts';
import { LEEWAY, withinQuota } from '../storage/budget.ts';
import { type TaskRecord, loadTask, loadWholeTask, saveTask } from '../tasks/task-record.ts';
import { enqueue } from './admit.ts';
import { childReopenedSince, needsAnswer } from './children.ts';
import { type RunRefusal, refusalToStart } from './control-run.ts';
import { definitionOf, dropIfUnused } from './editions.ts';
import { hasFailedStatus, mayGoOn } from './end-run.ts';
import { deleteFailedRun, loadFailedRun, saveFailedRun } from './failed-runs.ts';
import { type Keeper, type Row, addRow, bringBack, deleteRow, loadRow, outputBytesOf } from './history.ts';
import { SETTLED_LATE, announceSettled, keepLateResult, recordOfLate } from './late-results.ts';
import { type OpenRun, loadRun, saveRun } from './open-run.ts';
import { loadSteps, recordSteps, storeSteps } from './open-steps.ts';
import { expiryOf } from './retention.ts';
import { dropWholeOutput, keepWholeOutput, loadBody, loadWholeOutput } from './run-body.ts';
import { openWithoutTask, reopen } from './start-run.ts';
import { type Steps, stepsForHistory, withChanges } from './step-records.ts';
import { indexAsUnknown } from './unknown-runs.ts';

// What can still happen to a run that has ended: a resume, and the settling of a call whose outcome is unknown.

interface EndedRun {
  row: Row;
  task: TaskRecord | undefined;
  owner: string;
  runtime: string;
  keeper: Keeper;
  /** Undefined if only its row is kept. */
  whole: OpenRun | undefined;
  steps: Steps;
}

function loadEndedRun(reader: Reader, id: string): EndedRun | undefined {
  const [row, whole, body] = [loadRow(reader, id), loadFailedRun(reader, id), loadBody(reader, id)];
  const task = row?.taskId === undefined ? undefined : loadTask(reader, row.taskId);
  const home = task ?? body;
  if (!row || !home) return undefined;
  const { owner, runtime } = home;
  const steps = whole ? loadSteps(reader, whole) : row.steps;
  return { row, task, owner, runtime, keeper: task ?? { owner }, whole, steps };
}

function refusalToReopen(change: Change, { row, task, owner, whole }: EndedRun): RunRefusal | undefined {
  if (row.status === 'CANCELLED') return { refused: 'cancelled' };
  if ((task?.queued?.length ?? 0) >= change.settings.maxQueuedRuns) return { refused: 'queue_full' };
  return refusalToStart(change, task ?? { owner }) ?? (whole ? undefined : { refused: 'not_kept' });
}

/** Unlike a paused owner or a full queue, a cancelled task and steps that gave way never let a run go on. */
export function mayEverReopen(reader: Reader, id: string): boolean {
  const { whole, task, row } = loadEndedRun(reader, id) ?? {};
  return whole !== undefined && task?.status !== 'cancelled' && row?.status !== 'CANCELLED';
}

/** Opens the run again, behind any of its task that is open. Its runtime may have another pool by now. */
function goOn(change: Change, { task }: EndedRun, run: OpenRun, changes: StepChanges, poolOf?: PoolOf): void {
  reopen(change, task, run, changes);
  run.work.pool = poolOf?.(run.runtime) ?? run.work.pool;
  if (task) enqueue(change, task, run);
  else openWithoutTask(change, run);
}

/** Gives the run the steps that its task or its named routine has now. Returns what that does to its records. */
function adoptCurrentRoutine(change: Change, run: OpenRun, steps: Steps): StepChanges {
  const stored = run.taskId === undefined ? undefined : loadWholeTask(change, run.taskId);
  const wanted = stored?.definition.routine ?? run.rare.routine?.name;
  // A run that was started with steps of its own has no others.
  if (wanted === undefined) return new Map();
  const runtime = stored?.record.runtime ?? run.runtime;
  const named = typeof wanted === 'string' ? findRoutine(change, runtime, wanted).routine : undefined;
  const current = named ? loadRoutineBody(change, named)?.steps : (wanted as Routine);
  if (!current)
    throw fieldError('unknown_routine', 'routine', `${runtime} has no routine ${quote(named?.name)}`);
  const old = run.rare.routine
    ? loadRoutineBody(change, run.rare.routine)?.steps
    : stored && (definitionOf(change, stored, run).routine as Routine);
  const changes = changesToAdopt(steps, old ?? [], current);
  releaseRoutine(change, run.rare.routine);
  holdRoutine(change, named);
  run.rare.routine = named;
  Object.assign(run, { runtime, totalSteps: current.length, edition: stored?.record.edition ?? 0 });
  return changes;
}

/** A parent's record stays as it was when its child is tried again, so it cannot show that an answer is out of date. */
function refuseIfChildWentOn(change: Change, { row, steps }: EndedRun, paths: Iterable<StepPath>): void {
  for (const path of paths) {
    const record = steps.get(path);
    const childId = record && change.peek(() => childReopenedSince(change, record, row.completedAt ?? 0));
    if (childId)
      throw new TickwrightError(
        'conflict',
        `the child ${childId} has gone on since this run ended; settle its call there, and then resume this run`,
      );
  }
}

/** The pool of each runtime that the run may go on in. */
type PoolOf = (runtime: string) => string | undefined;

export interface Resumption {
  id: string;
  /** Of the failure that the caller saw. */
  completedAt: number | undefined;
  /** The caller named that failure, and its answer is for no later call. */
  isGuarded?: boolean;
  unknownOutcome?: 'retry' | 'skip';
  routine?: 'original' | 'current';
  poolOf?: PoolOf;
}

export function resumeRun(
  change: Change,
  { id, completedAt, isGuarded, unknownOutcome, routine, poolOf }: Resumption,
): 'changed' | RunRefusal {
  const ended = loadEndedRun(change, id);
  if (!ended || !hasFailedStatus(ended.row.status)) return { refused: 'not_failed' };
  if (ended.row.completedAt !== completedAt) return { refused: 'failed_again' };
  const { task, whole: run, steps } = ended;
  const refusal = refusalToReopen(change, ended);
  if (refusal || !run) return refusal ?? { refused: 'not_kept' };

  const { edition } = run;
  const adopted =
    routine === 'current' ? adoptCurrentRoutine(change, run, steps) : new Map<StepPath, undefined>();
  // The child is looked at again when it goes on, so this read need not hold until the commit.
  const resumed = changesToResume(withChanges(steps, adopted), unknownOutcome, change.now, (record) =>
    change.peek(() => needsAnswer(change, record)),
  );
  if (isGuarded && unknownOutcome) refuseIfChildWentOn(change, ended, resumed.keys());
  goOn(change, ended, run, new Map([...adopted, ...resumed]), poolOf);
  if (task && edition !== run.edition) dropIfUnused(change, task, edition);
  if (task) saveTask(change, task);
  return 'changed';
}

/** Records the settled calls of a run that stays ended. */
function amend(change: Change, ended: EndedRun, settled: ReadonlyMap<StepPath, StepRecord>): void {
  const { row, task, keeper, owner, whole } = ended;
  const { id } = row;
  const { changes, run: failure } = restateFailure(ended.steps, settled, row.extra);
  const extra = { ...row.extra, ...failure };
  const steps = withChanges(ended.steps, changes);
  const isUnknown = hasUnknownCall(steps);
  deleteRow(change, keeper, id);
  addRow(change, keeper, { ...row, extra, steps: stepsForHistory(steps, outputBytesOf(change, task)) });
  if (!isUnknown) {
    indexAsUnknown(change, { id, owner }, false);
    bringBack(change, keeper, id);
    if (!task) change.addMember(change.keys.runExpiries, id, expiryOf(change, row, false));
  }
  if (!whole) return;
  if (loadWholeOutput(change, id) !== undefined) {
    dropWholeOutput(change, owner, id);
    keepWholeOutput(change, whole, runOutputJson(steps));
  }
  if (mayGoOn(row, isUnknown)) {
    storeSteps(change, whole, changes);
    releaseRoutine(change, whole.rare.routine);
    saveFailedRun(change, whole);
  } else {
    deleteFailedRun(change, id);
    if (task) dropIfUnused(change, task, whole.edition);
  }
}

function announce(change: Change, { row, owner, runtime }: EndedRun, step: StepPath, fields: object): void {
  announceSettled(change, { id: row.id, taskId: row.taskId, owner, runtime }, step, fields);
}

function hasRoomFor({ settings }: Change, steps: Steps, output = ''): boolean {
  let bytes = Buffer.byteLength(output);
  for (const step of steps.values()) bytes += Buffer.byteLength(step.output ?? '');
  return output === '' || bytes <= settings.maxRunBytes;
}

function refuseIfOutdated(change: Change, ended: EndedRun, path: StepPath, attempts: number): void {
  const record = ended.steps.get(path);
  if (record && !isInDoubt(record))
    throw new TickwrightError('conflict', `the call needs no answer any more: it is ${record.status}`);
  if (record && record.attempts !== attempts) {
    const message = `the call is at attempt ${record.attempts}, not ${attempts}; find out what became of that one before you answer`;
    throw new TickwrightError('conflict', message);
  }
  refuseIfChildWentOn(change, ended, [path]);
}

interface Answer extends Settlement {
  id: string;
  path: StepPath;
  /** Those of the call when the caller looked into it. */
  attempts?: number;
  poolOf?: PoolOf;
}

/**
 * A retry opens the run again, and so does any answer for the one call that stopped it. The answer for a call whose
 * child can go on is passed on to that child, or the child's later steps would never run.
 */
export function settleCall(
  change: Change,
  { id, path, attempts, poolOf, ...settlement }: Answer,
): 'changed' | 'passed_on' | RunRefusal {
  const ended = loadEndedRun(change, id);
  if (!ended) return { refused: 'open' };
  const { task, whole: run, steps } = ended;
  if (attempts !== undefined) refuseIfOutdated(change, ended, path, attempts);
  const record = steps.get(path);
  if (!record || !isInDoubt(record)) {
    const unknown = [...steps].flatMap(([each, step]) => (isInDoubt(step) ? describePath(each) : []));
    const hint =
      unknown.length > 0 ? `these are, as step.part: ${unknown.slice(0, 10).join(', ')}` : 'none is';
    throw fieldError('conflict', 'step', `${describePath(path)} is no call with an unknown outcome; ${hint}`);
  }
  if (!hasRoomFor(change, steps, settlement.output)) {
    const limit = formatBytes(change.settings.maxRunBytes);
    throw fieldError('too_large', 'output', `would take the run's outputs past the limit of ${limit}`);
  }
  const refusal = refusalToReopen(change, ended);
  const answer = change.peek(() => needsAnswer(change, record)) ? settlement.outcome : undefined;
  const isOver = refusal?.refused === 'gone' || refusal?.refused === 'cancelled';
  const passedOn = run && !isOver ? resumedChild(record, answer) : undefined;
  if (passedOn && settlement.output !== undefined) {
    const message = `comes from the child ${record.details?.childId}; give it to the child's own call, or leave it out`;
    throw fieldError('conflict', 'output', message);
  }
  const mustGoOn = settlement.outcome === 'retry' || passedOn !== undefined;
  if (mustGoOn && refusal) return refusal;

  const settled = passedOn ?? settledRecord(record, settlement, change.now);
  const write = (): void => {
    announce(change, ended, path, { outcome: settlement.outcome });
    if (run && !refusal && (mustGoOn || isOnlyObstacle(steps, path)))
      goOn(change, ended, run, changesToGoOn(steps, path, settled), poolOf);
    else amend(change, ended, new Map([[path, settled]]));
  };
  // Settling is how an owner at its quota lets these runs go, so only an output is held to it.
  if (settlement.output === undefined) write();
  else withinQuota(change, ended.owner, write, LEEWAY);
  if (task) saveTask(change, task);
  return passedOn ? 'passed_on' : 'changed';
}

/**
 * Gives a child's unknown calls the answer that its parent's call got, where one of the two was cancelled. The child
 * stays ended. Returns its own children that wait for that answer too.
 */
export function settleChild(
  change: Change,
  { id, outcome }: { id: string; outcome: 'done' | 'skip' },
): string[] {
  const ended = loadEndedRun(change, id);
  const unknown = [...(ended?.steps ?? [])].filter(([, record]) => isInDoubt(record));
  if (!ended || unknown.length === 0) return [];
  const changes = new Map(
    unknown.map(([path, record]) => [path, settledRecord(record, { outcome }, change.now)]),
  );
  for (const path of changes.keys()) announce(change, ended, path, { outcome });
  amend(change, ended, changes);
  return unknown.flatMap(([, { details }]) => details?.childId ?? []);
}

/** Records what a call returned too late. A run that has ended stays so, and can be resumed with no question asked. */
export function settleLateResult(change: Change, { id, ...result }: LateResult & { id: string }): void {
  const [open, ended] = [loadRun(change, id), loadEndedRun(change, id)];
  const steps = open ? loadSteps(change, open) : ended?.steps;
  const record = steps && hasRoomFor(change, steps, result.output) && recordOfLate(steps, result, change.now);
  if (!record) return;
  if (open) {
    if (open.work.holder === undefined) {
      announceSettled(change, open, result.path, SETTLED_LATE);
      recordSteps(change, open, new Map([[result.path, record]]));
    } else keepLateResult(change, open, result);
    saveRun(change, open);
  } else if (ended) {
    announce(change, ended, result.path, SETTLED_LATE);
    amend(change, ended, new Map([[result.path, record]]));
    if (ended.task) saveTask(change, ended.task);
  }
}
