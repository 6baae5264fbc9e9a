import type { Run, RunStep, StepStatus } from '@tickwright/core';

/** A step with parts stays `running` around them while its run is parked. */
export function shownStatus(run: Run, { status }: RunStep): StepStatus {
  return status === 'running' && run.status === 'WAITING' ? 'waiting' : status;
}
