import type { Envelope, EnvelopeStatus, FireOutcome, RewakeCause } from '@tickwright/core';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call, callAs } from '../api/call.ts';
import { useListing } from '../api/use-listing.ts';
import { inWords, localTime } from '../format.ts';
import { Action, Meanwhile } from '../parts/action.tsx';
import { Badge } from '../parts/badge.tsx';
import { Filters } from '../parts/filters.tsx';
import { Empty, Owner, Page, When } from '../parts/page.tsx';
import { type Column, LiveTable } from '../parts/table.tsx';
import { Value } from '../parts/value.tsx';

const ENDED: EnvelopeStatus[] = ['fired', 'failed', 'dropped', 'cancelled', 'replaced'];

const CAUSES: Record<RewakeCause, string> = {
  delay: 'Its delay was over.',
  cron: 'Its cron ticked.',
  event: 'Its event came.',
  timeout: 'It timed out: no event came.',
};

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
    cell: ({ hookId, hookEvent, runtime, trigger }) => (
      <>
        {hookId}
        <p class="muted">
          {hookEvent} in {runtime}
        </p>
        <p class="muted">{triggerInWords(trigger)}</p>
      </>
    ),
  },
  {
    title: 'Status',
    kind: 'wide',
    cell: ({ status, attempt, maxAttempts, outcome, chainedId }) => (
      <>
        <Badge status={status} />
        <p class="muted">
          Attempt {attempt} of {maxAttempts}
        </p>
        {outcome && <LastFire {...outcome} />}
        {chainedId && (
          <p class="muted">
            Goes on as <code>{chainedId}</code>
          </p>
        )}
      </>
    ),
  },
  {
    title: 'When',
    cell: ({ firstScheduledAt, dueAt, endedAt }) => (
      <>
        {endedAt ? (
          <p>
            Ended <When at={endedAt} />
          </p>
        ) : (
          dueAt && (
            <p>
              Due <When at={dueAt} />
            </p>
          )
        )}
        <p class="muted" title={firstScheduledAt}>
          Since {localTime(firstScheduledAt)}
        </p>
      </>
    ),
  },
  { title: 'Actions', kind: 'buttons', cell: (envelope) => !envelope.endedAt && <Cancel {...envelope} /> },
];

export function RewakesPage(): VNode {
  const { id, owner, runtime, status } = useLocation().query;
  const filters = { id, owner, runtime, status: status as EnvelopeStatus | undefined };
  const live = useListing((paging) => call('GET /v1/rewakes', { ...filters, ...paging }), {});
  const empty = (
    <Empty title={(id ?? owner ?? runtime ?? status) ? 'No rewake matches' : 'No pending rewakes'}>
      A rewake is a hook’s request to be called again after a delay, on a schedule or at an event.
    </Empty>
  );
  // An id is unique only among one owner's pending envelopes in one runtime.
  const keyOf = (each: Envelope): string => [each.owner, each.runtime, each.id, each.scheduledAt].join('\n');
  return (
    <Page title="Rewakes">
      <Filters
        fields={{ runtime: 'Runtime', id: 'Id' }}
        statuses={ENDED}
        defaultStatus={id ? 'Any' : 'Pending'}
      />
      <LiveTable live={live} columns={COLUMNS} keyOf={keyOf} empty={empty} />
    </Page>
  );
}

function triggerInWords(trigger: Envelope['trigger']): string {
  if ('delay' in trigger) return `After ${trigger.delay}`;
  if ('event' in trigger) return `At the event ${trigger.event.type}:${trigger.event.key}`;
  return `On the cron ${trigger.cron} (${trigger.zone ?? 'UTC'})`;
}

function LastFire({ cause, result = {}, error, outcomeUnknown, dropped = [] }: FireOutcome): VNode {
  return (
    <>
      <p>{CAUSES[cause]}</p>
      {outcomeUnknown && <p>The hook may or may not have taken effect.</p>}
      {error && (
        <div class="step-error">
          <Value value={error} />
        </div>
      )}
      {Object.keys(result).length > 0 ? (
        <Value value={result} />
      ) : (
        !error && <p class="muted">The hook returned nothing.</p>
      )}
      {dropped.map(({ message }) => (
        <p class="muted">Dropped: {message}</p>
      ))}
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
      <Meanwhile
        follow={{}}
        check={async () => endOf(await callAs(owner, 'GET /v1/rewakes/:id', id, { runtime }))}
      />
    </Action>
  );
}

function endOf({ status, endedAt, chainedId }: Envelope): string | undefined {
  const chain = chainedId ? ` Its chain goes on as ${chainedId}.` : '';
  return endedAt && `The rewake has already ended: ${inWords(status)}.${chain}`;
}

function outcomeOfCancel(envelope: Envelope): string {
  if (!envelope.endedAt) return 'Its hook is being called, and that call goes on. Nothing will follow it.';
  if (envelope.status === 'cancelled') return 'The rewake is cancelled.';
  throw new Error(endOf(envelope));
}
