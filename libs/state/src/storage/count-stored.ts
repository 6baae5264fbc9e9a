import { SYSTEM_OWNER } from '@tickwright/core';
import { chargeAlert } from '../alerts.ts';
import { loadApproval, weightOfApproval } from '../approvals.ts';
import type { Change } from '../change/change.ts';
import { fieldsOf } from '../change/ranges.ts';
import { loadEvent } from '../events/stored-events.ts';
import { createdAtOf } from '../ids.ts';
import { loadEnvelope, storedWeightOfEnvelope } from '../rewakes/envelope-record.ts';
import { indexEnded } from '../rewakes/envelopes.ts';
import { loadFailedRun, saveFailedRun } from '../runs/failed-runs.ts';
import { peekRow, weightOfRow } from '../runs/history.ts';
import { loadRun, saveRun } from '../runs/open-run.ts';
import { chargeSpilled } from '../runs/open-steps.ts';
import { loadOverrides, updateOwner } from '../tasks/owners.ts';
import { loadTask, weightOfTask } from '../tasks/task-record.ts';
import { loadWork } from '../work/leases.ts';
import { OVERHEAD, charge, weightOfField } from './charges.ts';

// Charges the records of a store that format 2 wrote. Nothing else writes meanwhile, so the caller only peeks.
// A function that takes a cursor does the page after it, and returns the next cursor if that page had anything.

const PAGE_SIZE = 500;
const STEPS_PER_PAGE = 20_000;
/** An id has a microsecond of its own. */
const IDS_PER_MILLISECOND = 1000;

function weightOfHash(change: Change, key: string): number {
  return change.count(['HBYTES', key, String(OVERHEAD.field)]);
}

export function countTasks(change: Change, before: string): string | undefined {
  const { keys } = change;
  const ids = change.indexed(keys.tasks, '', before || '~', PAGE_SIZE);
  for (const task of ids.flatMap((id) => loadTask(change, id) ?? [])) {
    const { id, owner, edition } = task;
    const past = edition === undefined ? 0 : weightOfHash(change, keys.pastDefinitions + id);
    const definition = weightOfField(change.size(keys.taskDefinitions, id));
    charge(
      change,
      owner,
      'tasks',
      weightOfTask(task, change.field(keys.taskRecords, id)) + definition + past,
    );
  }
  return ids.at(-1);
}

/** The records of open and failed runs were charged when they were converted. */
export function countRowsAndSteps(change: Change, before: string): string | undefined {
  const { keys } = change;
  const ids = change.indexed(keys.runs, '', before || '~', PAGE_SIZE);
  let steps = 0;
  for (const id of ids) {
    const [{ taskId }, open, failed] = [peekRow(change, id), loadRun(change, id), loadFailedRun(change, id)];
    const [task, bytes] = [
      taskId === undefined ? undefined : loadTask(change, taskId),
      change.size(keys.row + id),
    ];
    if (task) charge(change, task.owner, 'history', weightOfRow(bytes));
    const run = open ?? failed;
    if (!run || run.owner === SYSTEM_OWNER) continue;
    const fields = change.count(fieldsOf(keys.steps + id));
    if (fields === 0) continue;
    chargeSpilled(change, run, weightOfHash(change, keys.steps + id));
    (open ? saveRun : saveFailedRun)(change, run);
    steps += fields;
    if (steps >= STEPS_PER_PAGE) return id;
  }
  return ids.at(-1);
}

export function countEvents(change: Change, after: string): string | undefined {
  const range = { min: after ? createdAtOf(after) : 0, limit: PAGE_SIZE + IDS_PER_MILLISECOND };
  const ids = change
    .scored(change.keys.eventExpiries, range)
    .flatMap(([id]) => (id > after ? id : []))
    .slice(0, PAGE_SIZE);
  for (const { owner, bytes } of ids.flatMap((id) => loadEvent(change, id) ?? []))
    charge(change, owner, 'events', bytes);
  return ids.at(-1);
}

export function countEnvelope(change: Change, id: string): void {
  const [envelope, bytes] = [loadEnvelope(change, id), storedWeightOfEnvelope(change, id)];
  if (envelope) charge(change, envelope.owner, 'rewakes', bytes);
  if (envelope?.endedAt !== undefined) indexEnded(change, envelope);
}

export function countApproval(change: Change, id: string): void {
  const approval = loadApproval(change, id);
  if (approval) charge(change, approval.owner, 'runs', weightOfApproval(approval));
}

export function countAlert(change: Change, id: string): void {
  const work = loadWork(change, id);
  if (work) chargeAlert(change, work, 1);
}

/** An owner who is already at the quota gets it on top of what it has, so that nothing is deleted or skipped. */
export function grantRoom(change: Change, least: string): string | undefined {
  const { storageQuota } = change.settings;
  const min = Number(least || storageQuota);
  const full = change.scored(change.keys.storedBytes, { min, limit: PAGE_SIZE });
  for (const [owner, bytes] of full)
    if (loadOverrides(change, owner).storageQuota === undefined)
      updateOwner(change, { owner, update: { storageQuota: bytes + storageQuota } });
  const [, most] = full[PAGE_SIZE - 1] ?? [];
  return most === undefined ? undefined : String(Math.max(most, min + 1));
}
