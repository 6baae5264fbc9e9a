import type { WorkerInfo } from '@tickwright/core';
import type { VNode } from 'preact';
import { call } from '../api/call.ts';
import { useLive } from '../api/use-live.ts';
import { fromNow, roughDuration } from '../format.ts';
import { Meter } from '../parts/meter.tsx';
import { Empty, Loaded, Page, When } from '../parts/page.tsx';
import { type Column, Table } from '../parts/table.tsx';

const NOTABLE_SKEW = 1000;

const COLUMNS: Column<WorkerInfo>[] = [
  {
    title: 'Worker',
    kind: 'wide',
    cell: ({ host, pid, stopping }) => (
      <>
        <span class="name">{host}</span> {stopping && <span class="badge warn">Stopping</span>}
        <p class="muted">Process {pid}</p>
      </>
    ),
  },
  { title: 'Pools', cell: ({ pools }) => pools.map((pool) => <p>{pool}</p>) },
  {
    title: 'Runtimes',
    kind: 'wide',
    cell: ({ runtimes }) =>
      runtimes.map(({ id, version }) => (
        <p>
          {id} <span class="muted">{version}</span>
        </p>
      )),
  },
  { title: 'Slots in use', cell: ({ running, concurrency }) => <Meter used={running} most={concurrency} /> },
  { title: 'Clock', cell: ClockSkew },
  { title: 'Started', cell: ({ startedAt }) => <When at={startedAt} /> },
  { title: 'Last seen', cell: ({ lastSeenAt }) => fromNow(lastSeenAt) },
];

export function WorkersPage(): VNode {
  const empty = (
    <Empty title="No worker is live">
      Nothing runs until one starts: <code>tickwright worker --config FILE</code>
    </Empty>
  );
  return (
    <Page title="Workers">
      <Loaded live={useLive('workers', () => call('GET /v1/workers'))}>
        {({ items }) => <Table columns={COLUMNS} rows={items} keyOf={({ id }) => id} empty={empty} />}
      </Loaded>
    </Page>
  );
}

function ClockSkew({ clockSkewMs }: WorkerInfo): VNode {
  if (Math.abs(clockSkewMs) < NOTABLE_SKEW) return <>In step</>;
  return (
    <span class="badge warn">
      {roughDuration(Math.abs(clockSkewMs))} {clockSkewMs > 0 ? 'ahead of' : 'behind'} Redis
    </span>
  );
}
