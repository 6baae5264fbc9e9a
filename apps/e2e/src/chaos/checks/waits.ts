import type { Run } from '@tickwright/core';
import type { Evidence, SentEvent } from '../evidence.ts';
import { WAIT_TIMEOUT } from '../stories.ts';
import { distinct, groupBy, repeated } from './groups.ts';

/** `taken` is the event that ended the wait, if one did. */
function* checkEnding(name: string, events: SentEvent[], deadline: number, taken: string | undefined) {
  if (taken && !events.some(({ id, isForeign }) => id === taken && !isForeign))
    yield `${name} was woken by ${taken}, which was not for it`;
  for (const { id, isForeign, ack } of events) {
    if (!ack || id === taken) continue;
    if (ack.matched > 0) yield `${id} was said to wake ${name}, but did not`;
    else if (!taken && !isForeign && ack.at < deadline) yield `${name} timed out although ${id} came in time`;
  }
}

/** A story's wait is its second step, or the call of that name in the durable tool there. */
const waitIn = (run: Run | undefined, name: string) =>
  run?.steps[1]?.parts ? run.steps[1].parts.find((part) => part.name === name) : run?.steps[1];

/** A wait that never ended leaves its run open, which `everyRunEnded` reports. */
export function* eachWaitEndedOnce({ ledger, runs, activity }: Evidence) {
  const runOf = new Map(runs.map((run) => [run.id, run]));
  for (const { runId, events } of ledger.waits) {
    const step = waitIn(runOf.get(runId), 'event');
    if (step?.status !== 'done') continue;
    yield* checkEnding(runId, events, Date.parse(step.startedAt) + WAIT_TIMEOUT, step.output?.event);
  }

  const approvals = activity.filter(({ type }) => type.startsWith('approval.'));
  const storyOf = groupBy(approvals, ({ runId }) => runId);
  for (const [runId, story] of storyOf)
    if (story.length !== 2) yield `the approval of ${runId} went ${story.map(({ type }) => type).join(', ')}`;
  for (const { runId, acks } of ledger.approvals) {
    const ending = storyOf.get(runId)?.[1]?.type;
    for (const ack of acks)
      if (ending !== `approval.${ack}`) yield `${runId} was ${ack}, yet ended in ${ending}`;
    if ((waitIn(runOf.get(runId), 'approval')?.status === 'done') !== (ending === 'approval.approved'))
      yield `the history of ${runId} does not follow its ${ending}`;
  }
}

export function* eachRewakeEndedOnce({ ledger, envelopes, fires, activity }: Evidence) {
  const endings = groupBy(
    activity.filter(({ type, status }) => type.startsWith('rewake.') && status && status !== 'pending'),
    ({ envelopeId }) => envelopeId,
  );
  const firesOf = groupBy(fires, ({ rewake }) => rewake);
  const storyOf = new Map(ledger.rewakes.map((story) => [story.name, story]));
  for (const { id, correlation, status, attempt, outcome, trigger, scheduledAt } of envelopes) {
    const count = endings.get(id)?.length ?? 0;
    if (count !== 1) yield `${id} is ${status} and ended ${count} times`;
    const story = storyOf.get(correlation);
    const fire = firesOf.get(correlation)?.find((each) => each.attempt === attempt);
    const isExplained = { fired: fire, failed: outcome?.outcomeUnknown, cancelled: story?.triedCancel }[
      status
    ];
    if (!isExplained) yield `${id} is ${status} with no cause outside Redis`;
    if (story && fire && 'event' in trigger)
      yield* checkEnding(id, story.events, Date.parse(scheduledAt) + WAIT_TIMEOUT, fire.event);
  }

  const fireOf = ({ rewake, attempt }) => `${rewake} attempt ${attempt}`;
  const unrepeatable = fires.filter(({ idempotent }) => !idempotent);
  for (const name of repeated(unrepeatable, fireOf)) yield `${name} called its hook more than once`;
  const causes = distinct(fires, (fire) => `${fireOf(fire)} ${fire.cause} ${fire.event}`);
  for (const name of repeated(causes, fireOf)) yield `${name} had several causes`;
}
