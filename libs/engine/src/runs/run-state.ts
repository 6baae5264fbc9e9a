import { type EndStatus, type State, type StepChanges, setsState } from '@tickwright/runtime';
import type { Ending, RunLease } from '../guard/execution-guard.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';
import { encodeChanges } from './step-codec.ts';

// A task's state is a field of its record, so it is saved with the end of a run and goes with its task.

const pinScript = defineScript<{ id: string }, string>('pin-state');
const finishScript = defineScript<
  Omit<Ending, 'changes'> & { id: string; token: string; changes: string[]; state: State },
  EndStatus | 'lost'
>('finish-run');

/** The record was read before the claim, so it only tells whether there is any state to ask for. */
export function usesState({ task, definition }: RunLease): boolean {
  return task.record.state !== undefined || setsState(definition.routine);
}

export async function pinState(store: Store, { id, task }: RunLease): Promise<State> {
  return JSON.parse(await store.run(pinScript, task.partition, { id })) as State;
}

/** As the guard's `release`, saving the state in the same write. */
export async function releaseWithState(
  store: Store,
  { id, token, task }: RunLease,
  ending: Ending & { changes: StepChanges },
  state: State,
): Promise<boolean> {
  const item = { ...ending, id, token, changes: encodeChanges(ending.changes), state };
  return (await store.run(finishScript, task.partition, item)) !== 'lost';
}
