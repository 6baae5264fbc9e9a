import type { Run, StepOutline } from '@tickwright/core';
import type { VNode } from 'preact';
import { useReducer } from 'preact/hooks';
import { ApiError, call } from '../api/call.ts';
import type { Named } from '../api/use-listing.ts';
import type { Write } from '../api/write.ts';
import { capitalized, counted, sentence } from '../format.ts';
import { Action } from '../parts/action.tsx';
import { When } from '../parts/page.tsx';
import { paths } from '../paths.ts';
import { type Place, addressOf, describePlace, itemOf, stepsOf, unknownCalls } from '../runs/places.ts';
import { OUTCOMES } from '../runs/run-actions.tsx';

/** Within the time that the console gives a request. */
const WAIT_FOR_RUN = '20s';

export type Row = Named<Run> & { outline: StepOutline[] };

type Outcome = keyof typeof OUTCOMES;

interface UnknownCall extends Place {
  run: Row;
  /** Its place among those of its run. */
  turn: number;
  settledAs?: Outcome;
  /** Why it is not settled yet. */
  note?: string;
}

interface Batch {
  calls: UnknownCall[];
  onChange?: (action: void) => void;
}

export function unknownCallsOf(run: Row): UnknownCall[] {
  return unknownCalls(stepsOf(run, run.outline)).map((place, turn) => ({ ...place, run, turn }));
}

export function nameOf(place: Place): string {
  const item = itemOf(place);
  const child = place.record.childId ? ', in its child' : '';
  return capitalized(describePlace(place)) + child + (item === undefined ? '' : `: ${JSON.stringify(item)}`);
}

export function Settle({ runs, ...look }: { runs: Row[]; label: string; tone?: 'primary' }): VNode {
  const all = runs.flatMap(unknownCallsOf);
  // A child gets the answer from its parent's call.
  const children = new Set(all.map(({ record }) => record.childId));
  const batch: Batch = { calls: all.filter(({ run }) => !children.has(run.id)) };
  const { length } = batch.calls;
  return (
    <Action
      {...look}
      question={`What became of ${length === 1 ? 'this call' : `these ${length} calls`}?`}
      choices={OUTCOMES}
      perform={(write, { choice }) =>
        settleEach(write, batch, choice as Outcome).then(() => summaryOf(batch))
      }
    >
      <CallsLeft batch={batch} />
      <p class="muted">
        A run that a call had stopped goes on, and so does a child, which gets its parent's answer. A call
        that took effect gets the output <code>null</code>; to give another, settle it on its run's page.
      </p>
    </Action>
  );
}

function callsLeftIn({ calls }: Batch): UnknownCall[] {
  return calls.filter(({ settledAs }) => !settledAs);
}

function CallsLeft({ batch }: { batch: Batch }): VNode {
  batch.onChange = useReducer<number, void>((renders) => renders + 1, 0)[1];
  const left = callsLeftIn(batch);
  const settled = batch.calls.length - left.length;
  return (
    <>
      {settled > 0 && <p role="status">{`${counted(settled, 'call')} settled, ${left.length} left:`}</p>}
      <ul class="prompt">
        {left.map((each) => (
          <li>
            <p class="clamped">
              <a href={paths.run(each.run.id)} target="_blank">
                {each.run.taskName}
              </a>{' '}
              <span class="muted">
                {each.run.owner}, <When at={each.record.startedAt} />
              </span>{' '}
              · {nameOf(each)}
            </p>
            {each.note && <strong>{each.note}</strong>}
          </li>
        ))}
      </ul>
    </>
  );
}

/** Throws if a call is left. */
function summaryOf(batch: Batch): string {
  const { calls } = batch;
  const [total, left] = [counted(calls.length, 'call'), callsLeftIn(batch)];
  const [first] = left;
  if (first)
    throw new Error(
      `settled ${calls.length - left.length} of ${total}. ${first.run.taskName}: ${first.note}`,
    );
  const shares = Object.entries(OUTCOMES).flatMap(([outcome, label]) => {
    const { length } = calls.filter(({ settledAs }) => settledAs === outcome);
    return length > 0 ? `${length} with “${label}”` : [];
  });
  return `Settled ${total}${shares.length > 1 ? `: ${shares.join(', ')}` : ''}.`;
}

/** A second try sends only what the first left, so that no tool is called again twice. */
async function settleEach(write: Write, batch: Batch, outcome: Outcome): Promise<void> {
  const update = (each: UnknownCall, news: Pick<UnknownCall, 'settledAs' | 'note'>): void => {
    Object.assign(each, news);
    batch.onChange?.();
  };
  // Settling one call may open its run again, and only an ended run takes the next. Other runs go first meanwhile.
  const reopened = new Set<string>();
  for (const each of callsLeftIn(batch).sort((a, b) => a.turn - b.turn)) {
    const { id } = each.run;
    try {
      if (reopened.delete(id)) {
        update(each, { note: 'Waiting for its run to end…' });
        await call('GET /v1/runs/:id', id, { wait: WAIT_FOR_RUN });
      }
      const { completedAt } = await write('POST /v1/runs/:id/settle', id, { ...addressOf(each), outcome });
      if (completedAt === null) reopened.add(id);
      update(each, { settledAs: outcome });
    } catch (error) {
      const isRefusal = error instanceof ApiError && !error.isInDoubt && error.status !== 401;
      update(each, { note: isRefusal ? sentence(error.message) : undefined });
      if (!isRefusal) throw error;
    }
  }
}
