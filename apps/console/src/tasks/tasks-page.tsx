import type { TaskDigest, TaskStatus } from '@tickwright/core';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useRef } from 'preact/hooks';
import { call } from '../api/call.ts';
import { type Listing, digestsOf, useListing } from '../api/use-listing.ts';
import { useLive } from '../api/use-live.ts';
import { LOCAL_ZONE_NOTE } from '../format.ts';
import { OwnerSummary } from '../owners/owner-summary.tsx';
import { Filters } from '../parts/filters.tsx';
import { Empty, Loaded, Page } from '../parts/page.tsx';
import { type Column, PagedTable, Subject } from '../parts/table.tsx';
import { paths } from '../paths.ts';
import { OutcomeStrip } from './outcome-strip.tsx';
import { NextFires, ScheduleInWords } from './schedule.tsx';
import { WhyBrief } from './why.tsx';

const STATUSES: TaskStatus[] = ['active', 'paused', 'finished', 'cancelled'];

const COLUMNS: Column<TaskDigest>[] = [
  {
    title: 'Task',
    kind: 'wide',
    cell: ({ task }) => <Subject {...task} href={paths.task(task.id)} />,
  },
  { title: 'Schedule', kind: 'wide', cell: ScheduleInWords },
  { title: 'Next fire', cell: ({ nextFires }) => <NextFires nextFires={nextFires.slice(0, 1)} /> },
  { title: 'Last tick', kind: 'wide', cell: WhyBrief },
  { title: 'Recent runs', cell: OutcomeStrip },
];

export function TasksPage(): VNode {
  const { owner, name, status } = useLocation().query;
  return (
    <Page title="Tasks" lead={LOCAL_ZONE_NOTE}>
      <Filters fields={{ name: 'Name' }} statuses={STATUSES} defaultStatus="Not cancelled" />
      {owner && <OwnerSummary owner={owner} />}
      <TaskList owner={owner} name={name} status={status} />
    </Page>
  );
}

export function TaskList({
  owner,
  name,
  status,
}: Partial<Record<'owner' | 'name' | 'status', string>>): VNode {
  const live = useListing((paging) =>
    call('GET /v1/tasks', { owner, name, status: status as TaskStatus, ...paging }),
  );
  const empty =
    (owner ?? name ?? status) ? (
      <Empty title="No task matches">
        An owner must match in full, a name in part. Cancelled tasks show only under their own status.
      </Empty>
    ) : (
      <Empty title="No tasks yet">
        Tasks appear here when a program or a model registers them with <code>POST /v1/tasks</code>.
      </Empty>
    );
  return <Loaded live={live}>{(listing) => <Digests listing={listing} empty={empty} />}</Loaded>;
}

/** The search settles which tasks are shown. Only their digests follow the activity, so rows stay in place. */
function Digests({ listing, empty }: { listing: Listing<{ id: string }>; empty: VNode }): VNode {
  const ids = listing.items.map(({ id }) => id);
  const { data, error } = useLive(ids, () => digestsOf(ids), { follow: {} });
  const shown = useRef(data);
  shown.current = data ?? shown.current;
  return (
    <Loaded live={{ data: shown.current, error }}>
      {(rows) => (
        <PagedTable
          listing={listing}
          columns={COLUMNS}
          rows={rows}
          keyOf={({ task }) => task.id}
          empty={empty}
        />
      )}
    </Loaded>
  );
}
