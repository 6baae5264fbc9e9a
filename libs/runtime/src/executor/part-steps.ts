import { type Step, type ToolStep, asText, quote } from '@tickwright/core';
import { serializeOutput } from './call-tool.ts';
import { asksPerItem, runConditional } from './conditions.ts';
import type { Execution } from './execution.ts';
import {
  DONE,
  type Failed,
  type Outcome,
  type StepRecord,
  failed,
  failureOf,
  hasFailed,
  hasUnknownPart,
  isFinished,
  labelOfPart,
} from './outcomes.ts';
import { PartPool } from './part-pool.ts';
import { evaluateAt } from './scope.ts';
import { completeStep, decide, passOverFailure } from './settle-step.ts';
import { notesOfList, withNotes } from './step-notes.ts';
import { type StepPath, listPath, partPath } from './step-path.ts';
import { runToolStep } from './tool-step.ts';

interface Group {
  parts: 'items' | 'branches';
  steps: ToolStep[];
  concurrency: number;
  stopsOnError: boolean;
}

export function runParallel(
  execution: Execution,
  path: StepPath,
  steps: ToolStep[],
  concurrency = steps.length,
): Promise<Outcome> {
  return runGroup(execution, path, { parts: 'branches', steps, concurrency, stopsOnError: true });
}

function listJson(execution: Execution, path: StepPath, source: string): string {
  const { maxItems } = execution.host.settings;
  const list = evaluateAt(execution, path, source);
  if (!Array.isArray(list))
    throw new TypeError(`${quote(source)} gives ${quote(asText(list))}, but must give a list`);
  if (list.length > maxItems)
    throw new RangeError(`${quote(source)} gives ${list.length} items, over the limit of ${maxItems}`);
  return serializeOutput(execution, listPath(path), list);
}

export interface Loop {
  count: number;
  /** The condition that picks items. */
  if: string | undefined;
  concurrency: number;
  stopsOnError: boolean;
}

export function runForEach(execution: Execution, path: StepPath, step: Step & ToolStep): Promise<Outcome> {
  return runLoop(execution, path, step, (loop) => {
    const steps = new Array<ToolStep>(loop.count).fill({ ...step, if: loop.if });
    return runGroup(execution, path, { ...loop, parts: 'items', steps });
  });
}

/** Keeps a step's list for as long as `runItems` needs it. */
export async function runLoop(
  execution: Execution,
  path: StepPath,
  step: Step,
  runItems: (loop: Loop) => Promise<Outcome>,
): Promise<Outcome> {
  const { forEach = '', concurrency = 1, onItemError } = step;
  const listAt = listPath(path);
  let list = execution.records.get(listAt)?.output;
  if (list === undefined) {
    const decision = decide(execution, path, 'forEach', () => listJson(execution, path, forEach));
    if (decision.kind === 'failed') return decision;
    list = decision.value;
    execution.record(listAt, {
      status: 'waiting',
      attempts: 0,
      startedAt: execution.host.now(),
      output: list,
    });
  }
  const { length } = JSON.parse(list) as unknown[];
  const outcome = await runItems({
    count: length,
    if: asksPerItem(step) ? step.if : undefined,
    concurrency,
    stopsOnError: onItemError !== 'continue',
  });
  // An item whose outcome is unknown may be retried after the loop, which needs the list.
  if (outcome.kind === 'done' && !hasUnknownPart(execution.records, path)) {
    const { records, host } = execution;
    const notes = notesOfList(records, path, list, host.settings.historyOutputBytes);
    execution.record(path, withNotes(records.get(path) as StepRecord, notes));
    execution.record(listAt, undefined);
  }
  return outcome;
}

async function runGroup(execution: Execution, path: StepPath, group: Group): Promise<Outcome> {
  const { parts, steps, concurrency, stopsOnError } = group;
  const { records, host, bytes } = execution;
  if (!records.has(path))
    execution.record(path, { status: 'running', attempts: 1, startedAt: host.now(), details: { parts } });

  let failure: Failed | undefined;
  const noteFailure = (index: number, { reason, error }: Failed): void => {
    if (stopsOnError) failure ??= failed(reason, `${labelOfPart(partPath(path, index), parts)}: ${error}`);
  };
  // An item's `onError` is its whole loop's.
  const isPassedOver = (index: number, step: ToolStep): boolean =>
    parts === 'branches' && passOverFailure(execution, partPath(path, index), step);
  const open: [number, ToolStep][] = [];
  for (const [index, step] of steps.entries()) {
    const record = records.get(partPath(path, index));
    if (hasFailed(record) && isPassedOver(index, step)) continue;
    if (record && hasFailed(record)) noteFailure(index, failureOf(record));
    else if (!isFinished(record)) open.push([index, step]);
  }

  const runPart = (part: StepPath, step: ToolStep): Outcome | Promise<Outcome> => {
    // One that has only waited for a permit, or for room for its params, has not begun.
    if (!records.has(part) && (failure ??= bytes.excess())) return DONE;
    return runConditional(
      execution,
      part,
      step.if,
      () => bytes.waitForRoom()?.then(() => runPart(part, step)) ?? runToolStep(execution, part, step),
    );
  };
  const attempt = async (index: number, step: ToolStep): Promise<Outcome> => {
    const part = partPath(path, index);
    const outcome = await runPart(part, step);
    bytes.releaseParams(part);
    if (outcome.kind === 'failed' && !isPassedOver(index, step)) noteFailure(index, outcome);
    // At once, because the next write may be as far off as the end of the slowest part.
    if (execution.halt()?.kind !== 'lost') await execution.commit();
    return outcome;
  };
  const isUnbegun = (part?: [number, ToolStep]): boolean => !!part && !records.has(partPath(path, part[0]));
  let taken = 0;
  const next = (): (() => Promise<Outcome>) | undefined => {
    // After a failure only the parts that have begun go on.
    while (failure && isUnbegun(open[taken])) taken += 1;
    const part = execution.halt() ? undefined : open[taken++];
    return part && (() => attempt(...part));
  };

  const parked = await new PartPool(execution).run(Math.min(concurrency, open.length), next);
  const isUnderWay = (record?: StepRecord): boolean => !!record && !isFinished(record) && !hasFailed(record);
  const goesOn = !failure || open.some(([index]) => isUnderWay(records.get(partPath(path, index))));
  const halt = execution.halt() ?? (goesOn ? parked : undefined);
  if (halt) return halt;
  completeStep(execution, path, {
    status: failure ? 'failed' : 'done',
    details: { parts, error: failure?.error },
  });
  return failure ?? DONE;
}
