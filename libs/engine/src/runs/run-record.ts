import type { RunStatus, Trigger } from '@tickwright/core';
import type { StepPath } from '@tickwright/runtime';
import { numberIn } from '../store/columns.ts';
import { partitionOfId } from '../store/ids.ts';
import type { Store } from '../store/store.ts';
import { type StoredStep, decodeSteps } from './step-codec.ts';

/** What only some rows have. */
export interface RunExtra {
  reason?: string;
  error?: string;
  versions?: { registered: string; used: string };
  count?: number;
  first?: number;
  blockedBy?: string;
}

export interface StoredRun {
  id: string;
  taskId: string;
  status: RunStatus;
  trigger: Trigger;
  tick: number;
  startedAt?: number;
  completedAt?: number;
  totalSteps: number;
  extra: RunExtra;
  steps: Map<StepPath, StoredStep>;
  /** Only for an open run. */
  open?: OpenFields;
}

interface OpenFields {
  runtime: string;
  holder?: string;
  due?: number;
  approvalId?: string;
  takeovers: number;
  isCancelled: boolean;
  /** The definition that it began with, if the task has changed since. */
  definition?: string;
}

/** A header line, then a line for each step record. */
function decodeRow(id: string, text: string): StoredRun {
  const [header = '', ...lines] = text.split('\n');
  const [taskId = '', status, trigger, tick, totalSteps, startedAt, completedAt, extra] = header.split('\t');
  const splitLine = (line: string): [string, string] => [
    line.slice(0, line.indexOf('\t')),
    line.slice(line.indexOf('\t') + 1),
  ];
  return {
    id,
    taskId,
    status: status as RunStatus,
    trigger: trigger as Trigger,
    tick: Number(tick),
    startedAt: numberIn(startedAt),
    completedAt: numberIn(completedAt),
    totalSteps: Number(totalSteps),
    extra: extra ? (JSON.parse(extra) as RunExtra) : {},
    steps: decodeSteps(lines.map(splitLine)),
  };
}

/** See store/lua/run-facts.lua. */
export async function readOpenRun(
  store: Store,
  id: string,
): Promise<(StoredRun & { open: OpenFields }) | undefined> {
  const fields = await store.redis.hgetall(store.keys(partitionOfId(id)).open + id);
  const { about, plan = '', holder, definition, wait } = fields;
  if (about === undefined) return undefined;
  const [, runtime = '', taskId = ''] = about.split('\t');
  const [trigger, tick, totalSteps] = plan.split('\t');
  return {
    id,
    taskId,
    status: holder ? 'RUNNING' : (fields.status as RunStatus),
    trigger: trigger as Trigger,
    tick: Number(tick),
    startedAt: numberIn(fields.startedAt),
    totalSteps: Number(totalSteps),
    extra: { reason: fields.cancel === undefined ? fields.reason : 'cancelling' },
    steps: decodeSteps(Object.entries(fields)),
    open: {
      runtime,
      holder,
      definition,
      due: numberIn(fields.due),
      approvalId: wait && (JSON.parse(wait) as { approval?: string }).approval,
      takeovers: Number(fields.takeovers ?? 0),
      isCancelled: 'cancel' in fields,
    },
  };
}

async function readRow(store: Store, id: string): Promise<StoredRun | undefined> {
  const partition = partitionOfId(id);
  const text = await store.get(partition, store.keys(partition).row + id);
  return text === null ? undefined : decodeRow(id, text);
}

export async function readRun(store: Store, id: string): Promise<StoredRun | undefined> {
  // The row is tried twice because the run may end between the first two reads.
  return (await readRow(store, id)) ?? (await readOpenRun(store, id)) ?? readRow(store, id);
}

/** The uncut steps of a task's newest failed run; empty for any other. */
export async function readFailedSteps(store: Store, id: string): Promise<Map<StepPath, StoredStep>> {
  return decodeSteps(Object.entries(await store.redis.hgetall(store.keys(partitionOfId(id)).failed + id)));
}
