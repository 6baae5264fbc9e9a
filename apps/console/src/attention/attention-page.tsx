import type { Attention, FailingTask } from '@tickwright/core';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { useListing } from '../api/use-listing.ts';
import { useLive } from '../api/use-live.ts';
import { Badge } from '../parts/badge.tsx';
import { Empty, Loaded, Page, When } from '../parts/page.tsx';
import { type Column, LiveTable, Subject } from '../parts/table.tsx';
import { paths } from '../paths.ts';
import { PoolWarnings } from './pool-warnings.tsx';
import { UnknownOutcomes } from './unknown-outcomes.tsx';

const FAILING_COLUMNS: Column<FailingTask>[] = [
  { title: 'Task', kind: 'wide', cell: (task) => <Subject {...task} href={paths.task(task.id)} /> },
  { title: 'Status', cell: ({ status }) => <Badge status={status} /> },
  { title: 'Failures', cell: ({ failures }) => `${failures.toLocaleString()} in a row` },
  {
    title: 'Last failure',
    cell: ({ lastFailure: run }) =>
      run?.completedAt && (
        <a href={paths.run(run.id)}>
          <When at={run.completedAt} />
        </a>
      ),
  },
  {
    title: 'Error',
    kind: 'widest',
    cell: ({ lastFailure: run }) => run?.error && <p class="muted clamped">{run.error}</p>,
  },
];

export function AttentionPage(): VNode {
  const live = useLive('attention', () => call('GET /v1/overview/attention'), { follow: {} });
  return (
    <Page title="Needs attention">
      <Loaded live={live}>{(attention) => <Lists {...attention} />}</Loaded>
    </Page>
  );
}

function Lists({ pools, unknownRuns, failingTasks }: Attention): VNode {
  // A cursor is an id, so it says which list the user is paging through.
  const paged = useLocation().query.cursor?.split('_')[0];
  const showsRuns = paged ? paged === 'run' : unknownRuns > 0;
  const showsTasks = paged ? paged === 'task' : failingTasks > 0;
  if (pools.length === 0 && !showsRuns && !showsTasks) {
    return (
      <Empty title="Nothing needs attention">
        No outcome is unknown, no task is failing, and no pool is held up.
      </Empty>
    );
  }
  return (
    <>
      <PoolWarnings pools={pools} />
      {showsRuns && <UnknownOutcomes total={unknownRuns} />}
      {showsTasks && <FailingTasks total={failingTasks} />}
    </>
  );
}

function FailingTasks({ total }: { total: number }): VNode {
  const live = useListing((paging) => call('GET /v1/overview/failing', paging), {});
  const empty = <Empty title="No task is failing" />;
  return (
    <section class="listed" aria-label="Failing tasks">
      <div>
        <h2>Failing tasks ({total.toLocaleString()})</h2>
        <p class="muted">A task is listed from a failed run until it succeeds or is resumed.</p>
      </div>
      <LiveTable live={live} columns={FAILING_COLUMNS} empty={empty} />
    </section>
  );
}
