import type { Evidence } from '../evidence.ts';
import { groupBy, repeated } from './groups.ts';

/** An event whose sender got no reply may have an answer or none. */
export function* eachEventHasOneAnswer({ ledger, runs }: Evidence) {
  const rowsOf = groupBy(
    runs.filter(({ trigger }) => trigger === 'event'),
    ({ taskId }) => taskId,
  );
  for (const { taskId, mayJoin, events } of ledger.triggers) {
    const rows = rowsOf.get(taskId) ?? [];
    const owed = events.filter(({ acknowledgedAt }) => acknowledgedAt !== undefined);
    const answers = rows.reduce((sum, { event, count = 1 }) => sum + (event?.count ?? count), 0);
    if (answers < owed.length || answers > events.length)
      yield `${taskId} has ${answers} answers for ${owed.length} to ${events.length} events`;
    const started = rows.flatMap(({ input }) => input?.event ?? []);
    for (const id of repeated(started, String)) yield `${id} started ${taskId} more than once`;
    for (const { id } of mayJoin ? [] : owed)
      if (!started.includes(id)) yield `${id} did not start ${taskId}`;
    for (const [key, queue] of groupBy(rows, ({ concurrencyKey }) => concurrencyKey)) {
      const turns = key ? queue.toSorted((a, b) => Date.parse(a.startedAt!) - Date.parse(b.startedAt!)) : [];
      for (const [index, run] of turns.slice(1).entries())
        if (run.startedAt! < turns[index].completedAt!) yield `${run.id} did not wait its turn`;
      // Events whose requests overlapped have no order.
      const inTurn = turns.flatMap(({ input }) => events.find(({ id }) => id === input.event) ?? []);
      for (const [index, { id, sentAt }] of inTurn.entries())
        if (inTurn.slice(index + 1).some(({ acknowledgedAt = Infinity }) => acknowledgedAt < sentAt))
          yield `${id} overtook an earlier event`;
    }
  }
}

/** That it took effect only once is checked as for any step. */
export function* onFailureFollowed({ ledger, runs }: Evidence) {
  const runsOf = groupBy(runs, ({ taskId }) => taskId);
  for (const { taskId, index } of ledger.failures)
    for (const { id, status, steps } of runsOf.get(taskId) ?? []) {
      if (status !== 'PARTIAL' && status !== 'FAILURE') yield `${id} failed, but is ${status}`;
      if (!steps.some((step) => step.index === index)) yield `${id} never began its onFailure`;
    }
}
