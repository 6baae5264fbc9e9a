// The console imports this module alone, and must not bundle zod, so it imports nothing.

const OPEN_STATUSES = ['QUEUED', 'RUNNING', 'WAITING'] as const;

export const RUN_STATUSES = [
  ...OPEN_STATUSES,
  'SUCCESS',
  'PARTIAL',
  'FAILURE',
  'CANCELLED',
  'SKIPPED',
  'MISSED',
] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

export function isOpen(status: RunStatus): boolean {
  return (OPEN_STATUSES as readonly string[]).includes(status);
}
