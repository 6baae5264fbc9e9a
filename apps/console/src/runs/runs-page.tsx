import type { Run, RunStatus } from '@tickwright/core';
import { RUN_STATUSES } from '@tickwright/core/run-status';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { type Named, useListing, withTaskNames } from '../api/use-listing.ts';
import { OwnerSummary } from '../owners/owner-summary.tsx';
import { Filters } from '../parts/filters.tsx';
import { Empty, Page } from '../parts/page.tsx';
import { type Column, LiveTable, Subject } from '../parts/table.tsx';
import { paths } from '../paths.ts';
import { RUN_COLUMNS } from './run-columns.tsx';
import { StartRun } from './start-run.tsx';

const COLUMNS: Column<Named<Run>>[] = [
  {
    title: 'Task',
    kind: 'wide',
    cell: (run) => <Subject name={run.taskName} href={paths.run(run.id)} owner={run.owner} />,
  },
  ...RUN_COLUMNS,
];

const CHOICES = {
  outcome: { label: 'Outcome', options: { '': 'Any', unknown: 'Unknown' } },
  range: {
    label: 'Ended',
    options: { '': 'At any time', hour: 'In the last hour', day: 'In the last 24 hours' },
  },
};

/** Where the overview's counts begin: 60 minutes or 24 hours, of which the last is still filling. */
function startOf(range: string | undefined): string | undefined {
  if (range !== 'hour' && range !== 'day') return undefined;
  const [size, count] = range === 'hour' ? [60_000, 60] : [3_600_000, 24];
  return new Date((Math.floor(Date.now() / size) - count + 1) * size).toISOString();
}

export function RunsPage(): VNode {
  const { owner, status, outcome, range } = useLocation().query;
  const outcomeUnknown = outcome === 'unknown' || undefined;
  const live = useListing(
    async (paging) =>
      withTaskNames(
        await call('GET /v1/runs', {
          owner,
          status: status as RunStatus,
          outcomeUnknown,
          endedSince: startOf(range),
          ...paging,
        }),
      ),
    {},
  );
  const empty =
    (owner ?? status ?? outcome ?? range) ? (
      <Empty title="No run matches">Runs that have left the history are not searched.</Empty>
    ) : (
      <Empty title="No runs yet">Runs appear here as ticks come due.</Empty>
    );
  return (
    <Page title="Runs" actions={<StartRun />}>
      <Filters statuses={RUN_STATUSES} choices={CHOICES} />
      {owner && <OwnerSummary owner={owner} />}
      {outcomeUnknown && (
        <p class="muted">
          Settle these, one or many at once, under <a href={paths.attention}>Needs attention</a>.
        </p>
      )}
      <LiveTable live={live} columns={COLUMNS} empty={empty} />
    </Page>
  );
}
