import type { JsonObject, Routine, RunStep } from '@tickwright/core';
import type { StepOutputs } from '../tool.ts';
import type { Execution } from './execution.ts';
import { type StepRecord, isDurable } from './outcomes.ts';
import { FAILURE_PATH, type StepPath, parentOf, partPath, stepIndexOf, stepPath } from './step-path.ts';

type Records = ReadonlyMap<StepPath, StepRecord>;

/** The records of a finished loop's items or a finished group's branches, in order. */
function partsOf(records: Records, path: StepPath): StepRecord[] {
  const parts: StepRecord[] = [];
  for (let part = records.get(partPath(path, 0)); part; part = records.get(partPath(path, parts.length)))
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
export function outputJson(records: Records, path: StepPath): string {
  const record = records.get(path);
  const kind = record?.details?.parts;
  if (!kind || kind === 'calls' || record.details?.isPassedOver) return record?.output ?? 'null';
  const outputs = partsOf(records, path).map(({ status, output: json = 'null', details }) => {
    const output: unknown = JSON.parse(json);
    return kind === 'items' ? itemOutcome({ status, output, error: details?.error }) : output;
  });
  return JSON.stringify(outputs);
}

/** Whether a step's output is made of this record's. */
export function isOfOutput(records: Records, step: StepPath, path: StepPath): boolean {
  return path === step || (parentOf(path) === step && !isDurable(records.get(step)));
}

/** The last step that ran in a run that has succeeded. Its output is the run's. */
export function lastStepRun(records: Records): StepPath | undefined {
  let last: StepPath | undefined;
  for (let index = 0; records.has(stepPath(index)); index += 1)
    if (records.get(stepPath(index))?.status !== 'skipped') last = stepPath(index);
  return last;
}

export function runOutputJson(records: Records): string {
  const last = lastStepRun(records);
  return last === undefined ? 'null' : outputJson(records, last);
}

/** What `onFailure` reads. `step` is the failed step's id, or its index if it has none. */
export interface RunFailure {
  step: string | number;
  reason: string;
  error: string;
}

export function failureIn(records: Records): { failure: RunFailure; firstOnFailure: number } | undefined {
  const json = records.get(FAILURE_PATH)?.output;
  return json === undefined ? undefined : (JSON.parse(json) as ReturnType<typeof failureIn>);
}

/** The steps and branches that have an id. */
export function pathsById(routine: Routine, group?: StepPath): [id: string, path: StepPath][] {
  return routine.flatMap(({ id, parallel = [] }, index) => {
    const path = group === undefined ? stepPath(index) : partPath(group, index);
    const branches = pathsById(parallel, path);
    return id === undefined ? branches : [[id, path], ...branches];
  });
}

/** Parsed from the stored text, so that a tool sees the same values before and after a takeover. */
export function earlierOutputs(execution: Execution, path: StepPath): StepOutputs {
  const { records, run } = execution;
  const earlier = run.routine.slice(0, stepIndexOf(path));
  const outputs = earlier.map((_, index): unknown => JSON.parse(outputJson(records, stepPath(index))));
  for (const [id, at] of pathsById(earlier)) {
    if (id !== 'length') Object.assign(outputs, { [id]: JSON.parse(outputJson(records, at)) as unknown });
  }
  return outputs as unknown as StepOutputs;
}
