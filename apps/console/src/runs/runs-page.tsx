import type { Run, RunStatus } from '@tickwright/core';
import { RUN_STATUSES } from '@tickwright/core/run-status';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { type Named, useListing, withTaskNames } from '../api/use-listing.ts';
import { Filters } from '../parts/filters.tsx';
import { Empty, Page } from '../parts/page.tsx';
import { type Column, LiveTable, Subject } from '../parts/table.tsx';
import { paths } from '../paths.ts';
import { RUN_COLUMNS } from './run-columns.tsx';

const COLUMNS: Column<Named<Run>>[] = [
  {
    title: 'Task',
    kind: 'wide',
    cell: (run) => <Subject name={run.taskName} href={paths.run(run.id)} owner={run.owner} />,
  },
  ...RUN_COLUMNS,
];

export function RunsPage(): VNode {
  const { owner, status } = useLocation().query;
  const live = useListing(
    async (paging) =>
      withTaskNames(await call('GET /v1/runs', { owner, status: status as RunStatus, ...paging })),
    {},
  );
  const empty =
    (owner ?? status) ? (
      <Empty title="No run matches">Runs that have left the history are not searched.</Empty>
    ) : (
      <Empty title="No runs yet">Runs appear here as ticks come due.</Empty>
    );
  return (
    <Page title="Runs">
      <Filters statuses={RUN_STATUSES} />
      <LiveTable live={live} columns={COLUMNS} empty={empty} />
    </Page>
  );
}
