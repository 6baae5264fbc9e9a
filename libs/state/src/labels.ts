import { createHash } from 'node:crypto';
import type { Metadata } from '@tickwright/core';
import type { Change } from './change/change.ts';
import { kindOf } from './ids.ts';
import { OVERHEAD, charge } from './storage/charges.ts';

// The index behind the `metadata` filter of lists. Each value has two entries, a prefix and then the record's id: one
// among everyone's, and one among its owner's, so that an owner's list never scans another's records.

export function labelPrefix(owner: string | undefined, name: string, value: string): string {
  return createHash('sha256')
    .update(JSON.stringify([owner, name, value]))
    .digest('base64url')
    .slice(0, 16);
}

export interface Labelled {
  id: string;
  owner: string;
}

function entriesOf({ id, owner }: Labelled, metadata: Metadata): string[] {
  return Object.entries(metadata).flatMap(([name, value]) =>
    [undefined, owner].map((scope) => labelPrefix(scope, name, value) + id),
  );
}

export function weightOfLabels(metadata: Metadata = {}): number {
  return Object.keys(metadata).length * OVERHEAD.label;
}

export function chargeEntries(change: Change, { id, owner }: Labelled, bytes: number): void {
  charge(change, owner, kindOf(id) === 'task' ? 'tasks' : 'history', bytes);
}

export function addLabels(change: Change, record: Labelled, metadata: Metadata | undefined): void {
  if (!metadata) return;
  for (const entry of entriesOf(record, metadata)) change.addMember(change.keys.labels, entry);
  chargeEntries(change, record, weightOfLabels(metadata));
}

export function removeLabels(change: Change, record: Labelled, metadata: Metadata | undefined): void {
  if (!metadata) return;
  for (const entry of entriesOf(record, metadata)) change.removeMember(change.keys.labels, entry);
  chargeEntries(change, record, -weightOfLabels(metadata));
}
