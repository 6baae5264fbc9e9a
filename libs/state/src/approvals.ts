import type { ApprovalStatus } from '@tickwright/core';
import { emit } from './activity.ts';
import { raiseAlert } from './alerts.ts';
import type { Change, Reader } from './change/change.ts';
import { parseOptional } from './columns.ts';
import type { OpenRun } from './runs/open-run.ts';
import { OVERHEAD, charge, chargeFor } from './storage/charges.ts';

// An approval is a JSON record, listed for its approvers and its owner while it is pending.

export interface StoredApproval {
  id: string;
  status: ApprovalStatus;
  run: string;
  task?: string;
  owner: string;
  runtime: string;
  prompt: string;
  approvers: string[];
  deadline: number;
  by?: string;
  /** Signs its links. Absent until the first is asked for. */
  linkSecret?: string;
}

export function loadApproval(reader: Reader, id: string): StoredApproval | undefined {
  return parseOptional(reader.get(reader.keys.approval + id));
}

function indexesOf({ keys }: Change, { owner, approvers }: StoredApproval): string[] {
  return [keys.approvals, ...[owner, ...approvers].map((principal) => keys.principalApprovals + principal)];
}

export function weightOfApproval({ prompt, approvers }: StoredApproval): number {
  return OVERHEAD.approval + Buffer.byteLength(prompt) + approvers.length * OVERHEAD.approver;
}

function announce(change: Change, type: string, approval: StoredApproval, fields: object): void {
  const { id, task, run } = approval;
  emit(change, type, approval, {
    taskId: task,
    runId: run,
    fields: JSON.stringify({ approvalId: id, ...fields }),
  });
}

export function requestApproval(
  change: Change,
  { id: runId, taskId, owner, runtime }: OpenRun,
  { prompt, approvers, until }: { prompt: string; approvers: string[]; until: number },
): string {
  const id = change.newId('approval');
  const approval: StoredApproval = {
    id,
    status: 'pending',
    run: runId,
    task: taskId,
    owner,
    runtime,
    prompt,
    approvers,
    deadline: until,
  };
  change.set(change.keys.approval + id, JSON.stringify(approval));
  charge(change, owner, 'runs', weightOfApproval(approval));
  for (const index of indexesOf(change, approval)) change.addMember(index, id);
  announce(change, 'approval.requested', approval, { prompt, approvers });
  raiseAlert(change, 'approval.requested', {
    taskId,
    owner,
    runtime,
    runId,
    approvalId: id,
    prompt,
    approvers,
    expiresAt: until,
  });
  return id;
}

/** Gives a pending approval this secret, unless it has one. Returns the approval only while it is pending. */
export function keepLinkSecret(
  change: Change,
  { id, secret }: { id: string; secret: string },
): (StoredApproval & { linkSecret: string }) | undefined {
  const approval = loadApproval(change, id);
  if (approval?.status !== 'pending' || approval.deadline <= change.now) return undefined;
  const signed = { linkSecret: secret, ...approval };
  if (approval.linkSecret === undefined) change.set(change.keys.approval + id, JSON.stringify(signed));
  return signed;
}

/** The record lingers a while, so that whoever comes second is told what became of it. */
export function endApproval(change: Change, id: string, status: ApprovalStatus, by?: string): void {
  const approval = loadApproval(change, id);
  if (!approval) return;
  for (const index of indexesOf(change, approval)) change.removeMember(index, id);
  change.set(change.keys.approval + id, JSON.stringify({ ...approval, status, by }), {
    millis: change.settings.idempotencyWindow,
  });
  charge(change, approval.owner, 'runs', -weightOfApproval(approval));
  chargeFor(change, approval.owner, 'runs', weightOfApproval(approval), change.settings.idempotencyWindow);
  announce(change, `approval.${status}`, approval, { by });
}
