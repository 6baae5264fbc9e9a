import type { Run, StepOutline } from '@tickwright/core';
import type { VNode } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import { ApiError, call } from '../api/call.ts';
import { type Listing, type Named, useListing, withTaskNames } from '../api/use-listing.ts';
import type { Live } from '../api/use-live.ts';
import type { Write } from '../api/write.ts';
import { capitalized, counted, sentence } from '../format.ts';
import { Action } from '../parts/action.tsx';
import { Badge } from '../parts/badge.tsx';
import { Empty, When } from '../parts/page.tsx';
import { type Column, LiveTable, Subject } from '../parts/table.tsx';
import { paths } from '../paths.ts';
import { type Place, addressOf, describePlace, itemOf, stepsOf, unknownCalls } from '../runs/places.ts';
import { OUTCOMES } from '../runs/run-actions.tsx';
import { Session } from '../session.ts';

/** One lost worker can leave many, and a page is what can be settled at once. */
const RUNS_PER_PAGE = 100;
const CALLS_SHOWN = 3;
/** Within the time that the console gives a request. */
const WAIT_FOR_RUN = '20s';

type Row = Named<Run> & { outline: StepOutline[] };

type UnknownCall = Place & { run: Row };

function unknownCallsOf(run: Row): UnknownCall[] {
  return unknownCalls(stepsOf(run, run.outline)).map((place) => ({ ...place, run }));
}

function nameOf(place: Place): string {
  const item = itemOf(place);
  const child = place.record.childId ? ', in its child' : '';
  return capitalized(describePlace(place)) + child + (item === undefined ? '' : `: ${JSON.stringify(item)}`);
}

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

function Settle({ runs, ...look }: { runs: Row[]; label: string; tone?: 'primary' }): VNode {
  const all = runs.flatMap(unknownCallsOf);
  // A child gets the answer from its parent's call.
  const children = new Set(all.map(({ record }) => record.childId));
  const calls = all.filter(({ run }) => !children.has(run.id));
  // A second try sends only what the first left, so that no tool is called again twice.
  const left = new Set(calls);
  const perform = async (write: Write, outcome: keyof typeof OUTCOMES): Promise<string> => {
    const refusals = await settleEach(write, left, outcome);
    const total = counted(calls.length, 'call');
    if (left.size === 0) return `Settled ${total}.`;
    throw new Error(
      `settled ${calls.length - left.size} of ${total}. ${[...refusals].slice(0, CALLS_SHOWN).join(' ')}`,
    );
  };
  return (
    <Action
      {...look}
      question={`What became of ${calls.length === 1 ? 'this call' : `these ${calls.length} calls`}?`}
      choices={OUTCOMES}
      perform={(write, { choice }) => perform(write, choice as keyof typeof OUTCOMES)}
    >
      <ul class="prompt">
        {calls.map((each) => (
          <li class="clamped">
            <strong>{each.run.taskName}</strong> <span class="muted">{each.run.owner}</span> · {nameOf(each)}
          </li>
        ))}
      </ul>
      <p class="muted">
        A run that a call had stopped goes on, and so does a child, which gets its parent's answer. A call
        that took effect gets the output <code>null</code>; to give another, settle it on its run's page.
      </p>
    </Action>
  );
}

/** Removes each call that it settles, and returns why the others were refused. */
async function settleEach(
  write: Write,
  calls: Set<UnknownCall>,
  outcome: keyof typeof OUTCOMES,
): Promise<Set<string>> {
  const refusals = new Set<string>();
  let reopened: string | undefined;
  for (const each of calls) {
    const { run } = each;
    try {
      // Settling one call may open its run again, and only an ended run takes the next.
      if (reopened === run.id) await call('GET /v1/runs/:id', run.id, { wait: WAIT_FOR_RUN });
      reopened = undefined;
      const { completedAt } = await write('POST /v1/runs/:id/settle', run.id, {
        ...addressOf(each),
        outcome,
      });
      if (completedAt === null) reopened = run.id;
      calls.delete(each);
    } catch (error) {
      if (!(error instanceof ApiError) || error.isInDoubt || error.status === 401) throw error;
      refusals.add(`${run.taskName}: ${sentence(error.message)}`);
    }
  }
  return refusals;
}
