import type { JsonObject, Routine, RunStep } from '@tickwright/core';
import type { Slot, StepRecord } from './outcomes.ts';

type Records = ReadonlyMap<Slot, StepRecord>;

/** The records of a finished loop's items or a finished group's branches, in order. */
function partsOf(records: Records, slot: Slot): StepRecord[] {
  const parts: StepRecord[] = [];
  for (let part = records.get(`${slot}.0`); part; part = records.get(`${slot}.${parts.length}`))
    parts.push(part);
  return parts;
}

/** One entry of a loop's output. */
export function itemOutcome({
  status,
  output,
  error,
}: Pick<RunStep, 'status' | 'output' | 'error'>): JsonObject {
  if (status === 'done') return { status, output };
  return error === undefined ? { status } : { status, error };
}

/** A finished step's output as JSON text: null for a skipped one, and a list for a loop or a group. */
export function outputJson(records: Records, slot: Slot): string {
  const record = records.get(slot);
  const kind = record?.details?.parts;
  if (!kind) return record?.output ?? 'null';
  const outputs = partsOf(records, slot).map(({ status, output: json = 'null', details }) => {
    const output: unknown = JSON.parse(json);
    return kind === 'items' ? itemOutcome({ status, output, error: details?.error }) : output;
  });
  return JSON.stringify(outputs);
}

/** The steps and branches that have an id. */
export function slotsById(routine: Routine, prefix = ''): [id: string, slot: Slot][] {
  return routine.flatMap(({ id, parallel = [] }, index) => [
    ...(id === undefined ? [] : [[id, `${prefix}${index}`] satisfies [string, Slot]]),
    ...slotsById(parallel, `${index}.`),
  ]);
}
