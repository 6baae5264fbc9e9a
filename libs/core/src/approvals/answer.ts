import { type Caller, ownerOf } from '../access/caller.ts';
import { TickwrightError } from '../errors.ts';
import { toInstant } from '../input/time.ts';
import type { ApprovalStatus } from './approval-schema.ts';

export type Verdict = Extract<ApprovalStatus, 'approved' | 'denied'>;

/** An admin key that names an owner speaks for that person, and has only that person's say. */
export function requireApprover(caller: Caller, approvers: readonly string[]): void {
  if (approvers.includes(ownerOf(caller)) || (caller.role === 'admin' && caller.owner === undefined)) return;
  throw new TickwrightError(
    'forbidden',
    `${ownerOf(caller)} may not answer; its approvers are ${approvers.join(', ')}`,
  );
}

/** What the approval's step records: its output as JSON text, and the error of a denial. */
export function answerOf(
  decision: Verdict,
  by: string,
  at: number,
  comment?: string,
): { output: string; error?: string } {
  return {
    output: JSON.stringify({ decision, by, at: toInstant(at), comment }),
    error: decision === 'denied' ? `denied by ${by}` : undefined,
  };
}

export function endedApproval(status: ApprovalStatus): TickwrightError {
  const fate = status === 'pending' || status === 'timed_out' ? 'has timed out' : `was already ${status}`;
  return new TickwrightError('conflict', `the approval ${fate}`);
}
