import type { Approval, Page as Found } from '@tickwright/core';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { type Named, useListing, withTaskNames } from '../api/use-listing.ts';
import { inWords } from '../format.ts';
import { Action, Meanwhile } from '../parts/action.tsx';
import { Empty, Page, When } from '../parts/page.tsx';
import { type Column, LiveTable, Subject } from '../parts/table.tsx';
import { paths } from '../paths.ts';

/** An operator may see every task, so no field is withheld. */
type Request = Named<Required<Approval>>;

const LARGEST_PAGE = 1000;

const COLUMNS: Column<Request>[] = [
  {
    title: 'Request',
    kind: 'widest',
    cell: ({ prompt, approvers }) => (
      <>
        <p class="name prompt">{prompt}</p>
        <p class="muted clamped">Approvers: {approvers.join(', ')}</p>
      </>
    ),
  },
  {
    title: 'Run',
    kind: 'wide',
    cell: ({ taskName, runId, owner }) => <Subject name={taskName} href={paths.run(runId)} owner={owner} />,
  },
  { title: 'Asked', cell: ({ requestedAt }) => <When at={requestedAt} /> },
  { title: 'Expires', cell: ({ expiresAt }) => <When at={expiresAt} /> },
  {
    title: 'Actions',
    kind: 'buttons',
    cell: (request) => (
      <div class="actions">
        <Answer request={request} verdict="approve" />
        <Answer request={request} verdict="deny" />
      </div>
    ),
  },
];

export function ApprovalsPage(): VNode {
  const { run } = useLocation().query;
  const live = useListing(async (paging) => {
    const page = await (run ? findOfRun(run, paging.cursor) : call('GET /v1/approvals', paging));
    return withTaskNames(page as Found<Required<Approval>>);
  }, {});
  const lead = run && (
    <>
      For <a href={paths.run(run)}>one run</a>. <a href={paths.approvals}>Show all</a>
    </>
  );
  const empty = (
    <Empty title="Nothing to approve">A run that reaches an approval step waits here for an answer.</Empty>
  );
  return (
    <Page title="Approvals" lead={lead}>
      <LiveTable live={live} columns={COLUMNS} empty={empty} />
    </Page>
  );
}

async function findOfRun(runId: string, cursor: string | undefined): Promise<Found<Approval>> {
  const page = await call('GET /v1/approvals', { limit: LARGEST_PAGE, cursor });
  return { ...page, items: page.items.filter((approval) => approval.runId === runId) };
}

const VERDICTS = {
  approve: {
    label: 'Approve',
    tone: 'primary',
    question: 'Approve, and let the run go on?',
  },
  deny: { label: 'Deny', tone: 'danger', question: 'Deny this request?' },
} as const;

function Answer({ request, verdict }: { request: Request; verdict: keyof typeof VERDICTS }): VNode {
  return (
    <Action
      {...VERDICTS[verdict]}
      perform={async (write, { comment }) =>
        `${inWords((await write(`POST /v1/approvals/:id/${verdict}`, request.id, { comment })).status)}.`
      }
    >
      <p class="prompt">{request.prompt}</p>
      {verdict === 'deny' && (
        <p class="muted">This cancels the run for good, unless its step says to go on.</p>
      )}
      <label>
        Comment (optional)
        <input name="comment" maxLength={1000} autocomplete="off" />
      </label>
      <Meanwhile follow={{ runId: request.runId }} check={() => fateOf(request.id)} />
    </Action>
  );
}

async function fateOf(id: string): Promise<string | undefined> {
  const { status, answeredBy } = await call('GET /v1/approvals/:id', id);
  if (status === 'pending') return undefined;
  if (status === 'timed_out') return 'This request has timed out.';
  return `This request has been ${status}${answeredBy ? ` by ${answeredBy}` : ''}.`;
}
