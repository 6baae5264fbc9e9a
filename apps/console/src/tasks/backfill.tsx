import type { VNode } from 'preact';
import { dryRun } from '../api/call.ts';
import { useLive } from '../api/use-live.ts';
import type { Write } from '../api/write.ts';
import { counted, localTime, sentence } from '../format.ts';
import { Action, useAnswers } from '../parts/action.tsx';
import type { Answers } from '../session.ts';

const NO_TICK = 'No tick in this range.';

export function Backfill({ taskId }: { taskId: string }): VNode {
  const perform = async (write: Write, answers: Answers): Promise<string> => {
    const { items } = await write('POST /v1/tasks/:id/backfill', taskId, rangeOf(answers));
    if (items.length === 0) throw new Error(NO_TICK);
    return `The backfill has ${counted(items.length, 'run')}.`;
  };
  return (
    <Action label="Backfill" question="Run past ticks?" perform={perform}>
      <p>Each tick in this range gets a run, even one that has already run. Times are in your own zone.</p>
      <label>
        From <input name="from" type="datetime-local" required />
      </label>
      <label>
        To <input name="to" type="datetime-local" required />
      </label>
      <TickCount taskId={taskId} />
    </Action>
  );
}

function rangeOf({ from = '', to = '' }: Answers): { from: string; to: string } {
  return { from: new Date(from).toISOString(), to: new Date(to).toISOString() };
}

function TickCount({ taskId }: { taskId: string }): VNode {
  const { from, to } = useAnswers();
  const describe = async (): Promise<string> => {
    if (!from || !to) return 'Give both times to see how many ticks they span.';
    const { ticks = [] } = await dryRun('POST /v1/tasks/:id/backfill', taskId, rangeOf({ from, to }));
    const ends = new Set([ticks[0], ticks.at(-1)].flatMap((tick) => (tick ? localTime(tick) : [])));
    return ticks.length > 0 ? `${counted(ticks.length, 'tick')}: ${[...ends].join(' to ')}.` : NO_TICK;
  };
  const { data, error } = useLive([from, to], describe, { isFinal: () => true });
  return (
    <p class={`callout ${error || data === NO_TICK ? 'warn' : 'idle'}`} role="status">
      {error ? sentence(error) : (data ?? 'Counting…')}
    </p>
  );
}
