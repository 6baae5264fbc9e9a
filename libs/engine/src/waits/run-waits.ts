import { type StepPath, type StepChanges, type Wait, countCompleted } from '@tickwright/runtime';
import type { RedisExecutionGuard, RunLease } from '../guard/execution-guard.ts';
import { decodeStep, encodeChanges } from '../runs/step-codec.ts';
import { partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

const beginScript = defineScript<
  { id: string; token: string; changes: string[]; due: number; reason: string; wait: Wait },
  'WAITING' | 'CANCELLED' | 'lost'
>('begin-wait');
const settleScript = defineScript<{ id: string; slot?: StepPath }, string>('settle-wait');

/** Parks the run and stores what it waits for, in one write. */
export function beginWait(
  store: Store,
  { id, token, task }: RunLease,
  changes: StepChanges,
  wait: Wait,
): Promise<'WAITING' | 'CANCELLED' | 'lost'> {
  const item = { id, token, changes: encodeChanges(changes), due: wait.until, reason: wait.kind, wait };
  return store.run(beginScript, task.partition, item);
}

function waitingSlot({ records, definition }: RunLease): StepPath | undefined {
  const index = countCompleted(records);
  const step = definition.routine[index];
  return (step?.waitFor ?? step?.approval) && records.has(String(index)) ? String(index) : undefined;
}

/** Takes an open run, once it is decided for good whether its wait was answered or timed out. */
export async function continueRun(
  { store, guard }: { store: Store; guard: RedisExecutionGuard },
  id: string,
): Promise<RunLease | undefined> {
  const lease = await guard.tryContinue(id);
  const slot = lease && waitingSlot(lease);
  if (lease && slot === undefined) return lease;
  // A run that was not yet due may have been delivered by its event, which now makes it due.
  const record = await store.run(settleScript, partitionOfId(id), { id, slot });
  if (slot !== undefined && record) lease?.records.set(slot, decodeStep(record));
  return lease;
}
