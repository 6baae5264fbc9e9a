import type { DoctorFinding } from '@tickwright/core';

/** Something that is wrong, and what to do about it. */
export type Trouble = [status: 'warn' | 'fail', message: string, fix: string];

/** A finding for each trouble, or one that says that all is well. */
export function findingsOf(check: string, allWell: string, troubles: (Trouble | false)[]): DoctorFinding[] {
  const found = troubles.filter((trouble) => trouble !== false);
  if (found.length === 0) return [{ check, status: 'ok', message: allWell }];
  return found.map(([status, message, fix]) => ({ check, status, message, fix }));
}
