import type { Run, StepOutline } from '@tickwright/core';
import type { VNode } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import { call } from '../api/call.ts';
import { type Listing, type Named, useListing, withTaskNames } from '../api/use-listing.ts';
import type { Live } from '../api/use-live.ts';
import { counted } from '../format.ts';
import { Badge } from '../parts/badge.tsx';
import { Empty, When } from '../parts/page.tsx';
import { type Column, LiveTable, Subject } from '../parts/table.tsx';
import { paths } from '../paths.ts';
import { Session } from '../session.ts';
import { type Row, Settle, nameOf, unknownCallsOf } from './settle-many.tsx';

/** One lost worker can leave many, and a page is what can be settled at once. */
const RUNS_PER_PAGE = 100;
const CALLS_SHOWN = 3;

function useRows(): Live<Listing<Row>> {
  // A page has many runs and is loaded often, while the names of a run's steps stay.
  const outlines = useRef(new Map<string, StepOutline[]>()).current;
  const withOutline = async (run: Named<Run>): Promise<Row> => {
    const outline = outlines.get(run.id) ?? (await call('GET /v1/runs/:id/outline', run.id)).steps;
    outlines.set(run.id, outline);
    return { ...run, outline };
  };
  return useListing(
    async (paging) => {
      const page = await withTaskNames(await call('GET /v1/runs', { outcomeUnknown: true, ...paging }));
      return { ...page, items: await Promise.all(page.items.map(withOutline)) };
    },
    {},
    RUNS_PER_PAGE,
  );
}

function CallsOfRun(run: Row): VNode {
  const calls = unknownCallsOf(run);
  return (
    <>
      {calls.slice(0, CALLS_SHOWN).map((each) => (
        <p class="clamped">
          {nameOf(each)} <span class="muted">{each.record.error}</span>
        </p>
      ))}
      {calls.length > CALLS_SHOWN && <p class="muted">and {calls.length - CALLS_SHOWN} more</p>}
    </>
  );
}

export function UnknownOutcomes({ total }: { total: number }): VNode {
  const { mayChange } = useContext(Session);
  const live = useRows();
  const [chosenIds, setChosenIds] = useState<string[]>([]);
  const ended = live.data?.items.filter(({ completedAt }) => completedAt !== null) ?? [];
  const chosen = ended.filter(({ id }) => chosenIds.includes(id));
  const isAllChosen = chosen.length === ended.length;

  const checkbox = ({ id, taskName, completedAt }: Row): VNode => (
    <input
      type="checkbox"
      aria-label={`Select this run of ${taskName}`}
      disabled={completedAt === null}
      checked={chosen.some((run) => run.id === id)}
      onChange={({ currentTarget: { checked } }) =>
        setChosenIds(checked ? [...chosenIds, id] : chosenIds.filter((each) => each !== id))
      }
    />
  );
  const columns: Column<Row>[] = [
    {
      title: 'Task',
      kind: 'wide',
      cell: (run) => (
        <div class="selectable">
          {mayChange && checkbox(run)}
          <div>
            <Subject name={run.taskName} href={paths.run(run.id)} owner={run.owner} />
          </div>
        </div>
      ),
    },
    { title: 'Run', cell: ({ status }) => <Badge status={status} /> },
    { title: 'Started', cell: ({ startedAt }) => startedAt && <When at={startedAt} /> },
    { title: 'Calls', kind: 'widest', cell: CallsOfRun },
    {
      title: 'Actions',
      kind: 'buttons',
      cell: (run) =>
        run.completedAt === null ? (
          <span class="muted">Still open</span>
        ) : (
          <Settle label="Settle" runs={[run]} />
        ),
    },
  ];

  return (
    <section class="listed" aria-label="Unknown outcomes">
      <div class="page-head">
        <div>
          <h2>Unknown outcomes ({total.toLocaleString()})</h2>
          <p class="muted">These calls may or may not have taken effect. Check, and then settle them.</p>
        </div>
        <div class="actions">
          {mayChange && ended.length > 1 && (
            <button onClick={() => setChosenIds(isAllChosen ? [] : ended.map(({ id }) => id))}>
              {isAllChosen ? 'Select none' : `Select these ${ended.length}`}
            </button>
          )}
          {chosen.length > 0 && (
            <Settle label={`Settle ${counted(chosen.length, 'run')}`} tone="primary" runs={chosen} />
          )}
        </div>
      </div>
      <LiveTable live={live} columns={columns} empty={<Empty title="No outcome is unknown" />} />
    </section>
  );
}
