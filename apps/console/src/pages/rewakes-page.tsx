import type { Envelope, EnvelopeStatus } from '@tickwright/core';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { useListing } from '../api/use-listing.ts';
import { inWords } from '../format.ts';
import { Action } from '../parts/action.tsx';
import { Badge } from '../parts/badge.tsx';
import { Filters } from '../parts/filters.tsx';
import { Empty, Owner, Page, When } from '../parts/page.tsx';
import { type Column, LiveTable } from '../parts/table.tsx';

const ENDED: EnvelopeStatus[] = ['fired', 'failed', 'dropped', 'cancelled', 'replaced'];

const COLUMNS: Column<Envelope>[] = [
  {
    title: 'Reason',
    kind: 'wide',
    cell: ({ id, reason, owner }) => (
      <>
        <span class="name clamped" title={reason}>
          {reason}
        </span>
        <Owner owner={owner} />
        <p class="muted">
          <code>{id}</code>
        </p>
      </>
    ),
  },
  {
    title: 'Hook',
    kind: 'wide',
    cell: ({ hookId, hookEvent, runtime, outcome }) => (
      <>
        {hookId}
        <p class="muted">
          {hookEvent} in {runtime}
        </p>
        {outcome?.error && (
          <p class="clamped" title={outcome.error}>
            {outcome.error}
          </p>
        )}
      </>
    ),
  },
  { title: 'Trigger', kind: 'wide', cell: Trigger },
  {
    title: 'Status',
    cell: ({ status, attempt, maxAttempts }) => (
      <>
        <Badge status={status} />
        <p class="muted">
          Attempt {attempt} of {maxAttempts}
        </p>
      </>
    ),
  },
  { title: 'Since', cell: ({ firstScheduledAt }) => <When at={firstScheduledAt} /> },
  { title: 'Due by', cell: ({ dueAt }) => dueAt && <When at={dueAt} /> },
  { title: 'Actions', kind: 'buttons', cell: (envelope) => !envelope.endedAt && <Cancel {...envelope} /> },
];

export function RewakesPage(): VNode {
  const { owner, runtime, status } = useLocation().query;
  const live = useListing(
    (paging) => call('GET /v1/rewakes', { owner, runtime, status: status as EnvelopeStatus, ...paging }),
    {},
  );
  const empty = (
    <Empty title={(owner ?? runtime ?? status) ? 'No rewake matches' : 'No pending rewakes'}>
      A rewake is a hook’s request to be called again after a delay, on a schedule or at an event.
    </Empty>
  );
  // An id is unique only among one owner's pending envelopes in one runtime.
  const keyOf = (each: Envelope): string => [each.owner, each.runtime, each.id, each.scheduledAt].join('\n');
  return (
    <Page title="Rewakes">
      <Filters fields={{ runtime: 'Runtime' }} statuses={ENDED} defaultStatus="Pending" />
      <LiveTable live={live} columns={COLUMNS} keyOf={keyOf} empty={empty} />
    </Page>
  );
}

function Trigger({ trigger }: Envelope): VNode {
  const [kind, detail] =
    'delay' in trigger
      ? ['Delay', trigger.delay]
      : 'event' in trigger
        ? ['Event', `${trigger.event.type}:${trigger.event.key}`]
        : ['Cron', `${trigger.cron} (${trigger.zone ?? 'UTC'})`];
  return (
    <>
      {kind}
      <p class="muted">{detail}</p>
    </>
  );
}

function Cancel({ id, runtime, owner, hookId }: Envelope): VNode {
  return (
    <Action
      label="Cancel rewake"
      tone="danger"
      question="Cancel this rewake?"
      perform={async (write) =>
        outcomeOfCancel(await write.as(owner)('DELETE /v1/rewakes/:id', id, { runtime }))
      }
    >
      <p>
        The hook <strong>{hookId}</strong> will not be called for <strong>{id}</strong>.
      </p>
    </Action>
  );
}

function outcomeOfCancel({ status, endedAt, chainedId }: Envelope): string {
  if (!endedAt) return 'Its hook is being called, and that call goes on. Nothing will follow it.';
  if (status === 'cancelled') return 'The rewake is cancelled.';
  throw new Error(
    `the rewake had already ended: ${inWords(status)}.${chainedId ? ` Its chain goes on as ${chainedId}.` : ''}`,
  );
}
