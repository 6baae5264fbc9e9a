import { type Run, type RunStep, type Why, openChildrenOf, quote } from '@tickwright/core';
import { childToResume } from '@tickwright/runtime';
import { hasFailedStatus, loadRow, mayEverReopen, needsAnswer, partitionOfId } from '@tickwright/state';
import type { Store } from '../../store/store.ts';

// What a run that waits, or has ended, needs next.

export type Finding = Omit<Why, 'taskId' | 'owner' | 'tick' | 'nextRunAt'>;

/** These waits last until their time, whereas the time of any other is a deadline. */
const WAITS_FOR_A_TIME = ['not_due', 'jitter', 'debounce', 'sleep', 'retry'];
const WAITS_FOR_A_TURN = ['tool_limit', 'owner_limit', 'worker_full'];

/** A failed run's error ends so once nothing stands in its way, whether a person answered or a result came late. */
const ANSWERED = /the call was settled as (done|skipped)$/;

/** A step or a part that has no parts of its own, with the indexes that lead down to it. */
interface Call {
  step: RunStep;
  path: number[];
}

function callsOf(steps: RunStep[], above: number[] = []): Call[] {
  return steps.flatMap((step) => {
    const path = [...above, step.index];
    return step.parts?.length ? callsOf(step.parts, path) : { step, path };
  });
}

export function whyWaiting({ reason = '', waitingUntil, approvalId, steps }: Run): Finding {
  const children = openChildrenOf(steps);
  const [childId] = children;
  const event = callsOf(steps).find(({ step }) => step.status === 'waiting' && step.event)?.step.event;
  const turn = !waitingUntil && WAITS_FOR_A_TURN.includes(reason) ? ' for its turn' : '';
  const bound = WAITS_FOR_A_TIME.includes(reason) ? '' : ' at the latest';
  const until = waitingUntil ? ` until ${waitingUntil}${bound}` : '';
  const others = children.length > 1 ? `, one of ${children.length},` : '';
  const child = childId ? ` Its child run ${childId}${others} has not ended.` : '';
  const awaited = event
    ? ` It listens for an event with the type ${quote(event.type)} and the key ${quote(event.key)}.`
    : '';
  return {
    cause: 'waiting',
    approvalId,
    childId,
    explanation: `Its run is waiting${turn} (${reason})${until}.${awaited}${child}`,
  };
}

/** For each child that the run would go on with, whether it still has a call whose outcome is unknown. */
function doubtsOfChildren(store: Store, id: string): Promise<Map<string, boolean>> {
  return store.view(partitionOfId(id), (reader) => {
    const doubts = new Map<string, boolean>();
    for (const step of loadRow(reader, id)?.steps.values() ?? []) {
      const childId = childToResume(step);
      if (childId !== undefined) doubts.set(childId, needsAnswer(reader, step));
    }
    return doubts;
  });
}

export async function howItEnded(store: Store, { id, status, error, steps }: Run): Promise<Finding> {
  const lead = `It ran and ended as ${status}`;
  const ending = status !== 'SUCCESS' && error ? `${lead}: ${error}` : `${lead}.`;
  const sentence = ending.replace(/\.?$/, '.');
  const resume = (since: string): Finding => ({
    cause: 'ran',
    needsResume: true,
    explanation: `${lead}, but the call that stopped it ${since}. Resume the run to go on.`,
  });

  const calls = callsOf(steps);
  const unknown = calls.filter(({ step }) => step.status === 'unknown');
  const mayGoOn = (): Promise<boolean> =>
    store.view(partitionOfId(id), (reader) => mayEverReopen(reader, id));
  const goesOnWithChild = unknown.some(({ step }) => step.childId) && (await mayGoOn());
  const doubts = goesOnWithChild ? await doubtsOfChildren(store, id) : undefined;
  const hasDoubt = ({ step }: Call): boolean | undefined => doubts?.get(step.childId ?? '');
  // A run that did not fail cannot be resumed, so its own record of such a child must be settled too.
  const first = unknown.find((call) => hasDoubt(call) !== false || !hasFailedStatus(status));
  if (first && hasDoubt(first))
    return {
      cause: 'ran',
      childId: first.step.childId,
      explanation: `${sentence} Its child run ${first.step.childId} has a call whose outcome is unknown: find out there whether that took effect, and settle it in either run.`,
    };
  if (first) {
    const [step = 0, ...part] = first.path;
    const advice =
      hasDoubt(first) === false
        ? `Its child run ${first.step.childId} has had its answer: settle this call with any outcome, to take the child's result.`
        : 'It has a call whose outcome is unknown: find out whether that took effect, and settle it.';
    return {
      cause: 'ran',
      unknownCall: { step, part: part.length > 0 ? part : undefined },
      explanation: `${sentence} ${advice}`,
    };
  }
  if (unknown.length > 0) return resume('needs no answer, since nothing is unknown in its child');

  const answer = hasFailedStatus(status) ? ANSWERED.exec(error ?? '')?.[1] : undefined;
  // A tool may throw any text, so a call's own error does not show that a call was answered.
  if (answer === undefined || calls.some(({ step }) => ANSWERED.test(step.error ?? '')) || !(await mayGoOn()))
    return { cause: 'ran', explanation: ending };
  return resume(answer === 'done' ? 'has its result now' : 'has since been skipped');
}
