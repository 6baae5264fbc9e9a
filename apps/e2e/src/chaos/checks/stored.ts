import type { Evidence } from '../evidence.ts';
import { groupBy, repeated } from './groups.ts';

export function* acknowledgedIsStoredOnce({ ledger, tasks, runs, envelopes }: Evidence) {
  const stored = new Set([...tasks, ...runs, ...envelopes].map(({ id }) => id));
  const chained = envelopes.flatMap(({ chainedId }) => (chainedId ? [{ id: chainedId }] : []));
  for (const { id } of [...ledger.tasks, ...ledger.manualRuns, ...chained])
    if (!stored.has(id)) yield `${id} is lost`;
  for (const name of repeated(tasks, ({ name }) => name)) yield `the task ${name} is stored more than once`;

  const chainOf = groupBy(envelopes, ({ correlation }) => correlation);
  for (const { name, wasCancelled } of ledger.rewakes) {
    const chain = chainOf.get(name) ?? [];
    const links = chain.filter(({ chainedId }) => chainedId).length;
    if (chain.length !== links + 1) yield `the rewake ${name} is stored ${chain.length - links} times`;
    if (wasCancelled && chain.some(({ status }) => status !== 'cancelled'))
      yield `the cancel of ${name} is lost`;
  }
}

const ENDS_OF_RUN = ['task.completed', 'task.failed'];

export function* retentionIsKept({ tasks, runs, activity }: Evidence) {
  const rowsOf = groupBy(runs, ({ taskId }) => taskId);
  const startsOf = groupBy(
    activity.filter(({ type }) => type === 'task.started'),
    ({ taskId }) => taskId,
  );
  const activityOf = groupBy(activity, ({ taskId }) => taskId);
  for (const { id, retention } of tasks) {
    const keptRuns = retention?.runs;
    if (!keptRuns) continue;
    const rows = rowsOf.get(id) ?? [];
    // A row with an unknown outcome is kept beside the others until it is settled and another run has ended.
    const story = activityOf.get(id) ?? [];
    const sinceLastEnd = story.slice(story.findLastIndex(({ type }) => ENDS_OF_RUN.includes(type)) + 1);
    const settled = sinceLastEnd.flatMap(({ type, runId }) => (type === 'step.settled' ? runId : []));
    const counted = rows.filter((row) => !row.outcomeUnknown && !settled.includes(row.id)).length;
    if (counted > keptRuns) yield `${id} keeps ${counted} rows, which is more than ${keptRuns}`;
    if (rows.length < Math.min(keptRuns, startsOf.get(id)?.length ?? 0))
      yield `${id} dropped rows that it had room for`;
  }
}

export const nothingIsLeftOver = ({ leftovers }: Evidence) => leftovers;

export const nothingElseWentWrong = ({ ledger }: Evidence) => ledger.surprises;
