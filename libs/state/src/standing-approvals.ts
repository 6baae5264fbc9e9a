import type { StandingApproval } from '@tickwright/core';
import type { Change, Reader } from './change/change.ts';

// Standing approvals live in partition 0.

type Grant = Pick<StandingApproval, 'runtime' | 'tool' | 'owner'>;

function fieldOf({ tool, owner }: Grant): string {
  return JSON.stringify([tool, owner]);
}

export function loadStandingApproval(reader: Reader, grant: Grant): string | undefined {
  return reader.field(reader.keys.standingApprovals + grant.runtime, fieldOf(grant));
}

/** Each as JSON. */
export function loadStandingApprovalsOf(reader: Reader, owner: string): string[] {
  const entries = reader.plainSet(reader.keys.ownerStandingApprovals + owner);
  return entries.flatMap((entry) => {
    const [runtime = '', field = ''] = entry.split('\t');
    return reader.field(reader.keys.standingApprovals + runtime, field) ?? [];
  });
}

/** Grants one, or revokes it when there is no `record`. Granting again keeps the first. Returns what was there, as JSON. */
export function setStandingApproval(
  change: Change,
  { record, ...grant }: Grant & { record?: StandingApproval },
): { earlier?: string } {
  const { keys } = change;
  const earlier = loadStandingApproval(change, grant);
  const [index, entry] = [keys.ownerStandingApprovals + grant.owner, `${grant.runtime}\t${fieldOf(grant)}`];
  change.setField(
    keys.standingApprovals + grant.runtime,
    fieldOf(grant),
    record && (earlier ?? JSON.stringify(record)),
  );
  change.send(record ? 'SADD' : 'SREM', index, entry);
  return { earlier };
}
