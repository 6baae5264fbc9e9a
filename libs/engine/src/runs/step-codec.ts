import type { StepStatus } from '@tickwright/core';
import type { StepPath, StepChanges, StepDetails, StepRecord } from '@tickwright/runtime';

// Tab-separated, because history is what fills Redis and JSON text never holds a tab or a line break.
const FIELD_PREFIX = '#';

export interface StoredStep extends StepRecord {
  /** `output` is only the start of its JSON text. */
  isCut?: boolean;
}

export function encodeStep({
  status,
  attempts,
  startedAt,
  completedAt,
  details,
  output,
}: StepRecord): string {
  const duration = completedAt === undefined ? '' : Math.max(0, completedAt - startedAt);
  return `${status}\t${attempts}\t${startedAt}\t${duration}\t${details ? JSON.stringify(details) : ''}\t${output ?? ''}`;
}

export function decodeStep(text: string): StoredStep {
  const [status, attempts, startedAt, duration, details, output, cut] = text.split('\t');
  return {
    status: status as StepStatus,
    attempts: Number(attempts),
    startedAt: Number(startedAt),
    completedAt: duration ? Number(startedAt) + Number(duration) : undefined,
    output: output === '' ? undefined : output,
    details: details ? (JSON.parse(details) as StepDetails) : undefined,
    isCut: cut !== undefined,
  };
}

/** Field names and records in turn, as the scripts take them. */
export function encodeChanges(changes: StepChanges): string[] {
  const fields: string[] = [];
  for (const [slot, record] of changes) fields.push(FIELD_PREFIX + slot, record ? encodeStep(record) : '');
  return fields;
}

export function decodeSteps(fields: Iterable<[string, string]>): Map<StepPath, StoredStep> {
  const steps = new Map<StepPath, StoredStep>();
  for (const [name, text] of fields) {
    if (name.startsWith(FIELD_PREFIX)) steps.set(name.slice(FIELD_PREFIX.length), decodeStep(text));
  }
  return steps;
}
