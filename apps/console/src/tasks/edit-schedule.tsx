import type { ScheduleFields, Task, TaskPatch } from '@tickwright/core';
import type { VNode } from 'preact';
import { call, dryRun } from '../api/call.ts';
import { useLive } from '../api/use-live.ts';
import type { Write } from '../api/write.ts';
import { LOCAL_ZONE_NOTE, localTime, sentence } from '../format.ts';
import { Action, useAnswers } from '../parts/action.tsx';
import type { Answers } from '../session.ts';
import { NextFires } from './schedule.tsx';

const FIRES_SHOWN = 5;

/** How a field of a schedule goes into its input, and comes back. */
interface Field {
  label: string;
  placeholder?: string;
  type?: 'number' | 'datetime-local';
  show?: (stored: string) => string;
  parse?: (text: string) => unknown;
}

const INSTANT = {
  type: 'datetime-local',
  show(instant: string): string {
    const date = new Date(instant);
    return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  },
  parse: (text: string) => new Date(text).toISOString(),
} as const;

function listIn(text: string): string[] {
  return text.split(';').flatMap((item) => item.trim() || []);
}

const KINDS = {
  cron: {
    label: 'Cron',
    placeholder: '0 9 * * 1-5',
    parse: (text) => (text.includes(';') ? listIn(text) : text),
  },
  every: { label: 'Interval', placeholder: '90m' },
  rrule: { label: 'Rule', placeholder: 'FREQ=MONTHLY;BYDAY=1MO;BYHOUR=9' },
  at: { label: 'Once', ...INSTANT },
} satisfies Record<string, Field>;

const OPTIONS = {
  timezone: { label: 'Time zone', placeholder: 'UTC' },
  except: { label: 'Except on', placeholder: '2030-12-25; 2030-12-26', parse: listIn },
  startAt: { label: 'Starts, in your own zone', ...INSTANT },
  endAt: { label: 'Ends, in your own zone', ...INSTANT },
  maxRuns: { label: 'Runs at most', type: 'number', parse: Number },
  jitter: { label: 'Jitter' },
} satisfies Record<string, Field>;

const FIELDS: Record<string, Field> = { ...KINDS, ...OPTIONS };

function answersOf({ schedule = {} }: { schedule?: ScheduleFields }): Answers {
  const texts = Object.entries(schedule).map(([name, value]) => {
    const text = [value].flat().join('; ');
    return [name, FIELDS[name]?.show?.(text) ?? text] as const;
  });
  return {
    ...Object.fromEntries(texts),
    kind: Object.keys(KINDS).find((kind) => kind in schedule) ?? 'cron',
  };
}

function namesFor(kind = ''): string[] {
  return kind === 'at' ? [kind] : [kind, ...Object.keys(OPTIONS)];
}

/** Names only what was edited, so the rest keeps its exact value and whatever a default gave it. */
function patchOf(before: Answers, answers: Answers): TaskPatch {
  const { kind = '' } = answers;
  if (!answers[kind]) throw new Error(`fill in ${FIELDS[kind]?.label}`);
  const changes = namesFor(kind)
    .filter((name) => answers[name] !== before[name])
    .map((name) => [name, answers[name] ? (FIELDS[name]?.parse ?? String)(answers[name]) : null] as const);
  return { schedule: Object.fromEntries(changes) };
}

export function EditSchedule({ task }: { task: Task }): VNode {
  const before = answersOf(task);
  const perform = async (write: Write, answers: Answers): Promise<string> => {
    const { change, nextRunAt, status } = await write(
      'PATCH /v1/tasks/:id',
      task.id,
      patchOf(before, answers),
    );
    if (change === 'unchanged') return 'The schedule already was this.';
    return `The schedule is saved. ${nextRunAt ? `It next fires on ${localTime(nextRunAt)}` : `The task is ${status}`}.`;
  };
  return (
    <Action label="Edit schedule" question="When should it run?" choices={{ save: 'Save' }} perform={perform}>
      <ScheduleForm taskId={task.id} before={before} />
    </Action>
  );
}

function ScheduleForm({ taskId, before }: { taskId: string; before: Answers }): VNode {
  const typed = useAnswers();
  const answers = typed.kind ? typed : before;
  return (
    <>
      <div class="fields">
        <label class="whole">
          Kind
          <select name="kind">
            {Object.entries(KINDS).map(([kind, { label }]) => (
              <option value={kind} selected={kind === answers.kind}>
                {label}
              </option>
            ))}
          </select>
        </label>
        {Object.entries(FIELDS).map(([name, { label, placeholder, type }]) => (
          <label class={name in KINDS ? 'whole' : undefined} hidden={!namesFor(answers.kind).includes(name)}>
            {label}
            <input
              name={name}
              type={type as 'text'}
              placeholder={placeholder}
              defaultValue={before[name]}
              autocomplete="off"
            />
          </label>
        ))}
      </div>
      <Preview taskId={taskId} before={before} answers={answers} />
    </>
  );
}

function Preview({ taskId, before, answers }: { taskId: string; before: Answers; answers: Answers }): VNode {
  const { data, error } = useLive(
    answers,
    async () => {
      // The dry run applies the runtime's defaults and the checks that saving will.
      const { schedule } = await dryRun('PATCH /v1/tasks/:id', taskId, patchOf(before, answers));
      return call('POST /v1/cron/preview', { ...schedule, count: FIRES_SHOWN });
    },
    { isFinal: () => true },
  );
  return (
    <div class={`callout preview ${error ? 'warn' : 'idle'}`} role="status">
      {error && <p>{sentence(error)}</p>}
      {data && (
        <div>
          <strong>{data.at ? 'Once' : `${data.description} (${data.timezone})`}</strong>
          <div>
            <NextFires nextFires={data.fires} />
          </div>
          <p class="muted">{LOCAL_ZONE_NOTE}</p>
        </div>
      )}
    </div>
  );
}
