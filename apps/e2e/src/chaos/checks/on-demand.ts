import { isDeepStrictEqual } from 'node:util';
import type { Evidence } from '../evidence.ts';
import { groupBy, repeated } from './groups.ts';
import { ENDINGS } from './ticks.ts';

export function* eachStartIsOneRun({ ledger, runs }: Evidence) {
  const started = runs.filter(({ trigger }) => trigger === 'start');
  const runOf = new Map(started.map((run) => [run.id, run]));
  for (const name of repeated(started, ({ metadata }) => metadata?.name))
    yield `${name} was started more than once`;
  for (const { id, name } of ledger.starts)
    if (runOf.get(id)?.metadata?.name !== name) yield `the start of ${name} is lost`;
  for (const { id, output } of ledger.results)
    if (!isDeepStrictEqual(output, runOf.get(id)?.output))
      yield `a wait for ${id} gave another output than history has`;
}

/** By the activity, which has a partition's changes in the order of their commits. */
export function* keysTookTurns({ runs, activity }: Evidence) {
  const keyed = runs.filter(({ trigger, concurrencyKey }) => trigger === 'start' && concurrencyKey);
  const queues = new Map(keyed.map(({ concurrencyKey }) => [concurrencyKey, [] as string[]]));
  const queueOf = new Map(keyed.map(({ id, concurrencyKey }) => [id, queues.get(concurrencyKey)!]));
  for (const { type, runId = '' } of activity) {
    const queue = queueOf.get(runId);
    if (!queue) continue;
    if (type === 'task.queued') queue.push(runId);
    else if (type === 'task.started' && queue[0] !== runId)
      yield `${runId} started before ${queue[0]} had ended`;
    else if (ENDINGS.includes(type)) queue.splice(queue.indexOf(runId), 1);
  }
}

export function* eachChildStartedOnce({ runs }: Evidence) {
  const childrenOf = groupBy(
    runs.filter(({ parentId }) => parentId),
    ({ parentId }) => parentId,
  );
  for (const { id, steps } of runs) {
    const children = new Map(childrenOf.get(id)?.map((child) => [child.id, child]));
    for (const { index, status, output, childId } of steps.flatMap(({ parts = [] }) => parts)) {
      if (childId === undefined) continue;
      const child = children.get(childId);
      children.delete(childId);
      if (!child) yield `the child of item ${index} of ${id} is lost`;
      else if (
        status === 'done' ? output !== child.output : status === 'failed' && child.status === 'SUCCESS'
      )
        yield `item ${index} of ${id} does not follow its child's end`;
    }
    for (const child of children.keys()) yield `${child} is a child that no item of ${id} knows`;
  }
}
