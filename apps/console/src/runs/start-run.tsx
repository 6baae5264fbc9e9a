import type { Run, RuntimeInfo, Task } from '@tickwright/core';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { useLive } from '../api/use-live.ts';
import type { Write } from '../api/write.ts';
import { parseJson } from '../format.ts';
import { Action, useAnswers } from '../parts/action.tsx';
import { Loaded } from '../parts/page.tsx';
import { Value } from '../parts/value.tsx';
import { paths } from '../paths.ts';
import type { Answers, Command } from '../session.ts';
import { statusOfRun } from './reasons.ts';

type Start = (write: Write, answers: Answers, input: unknown) => Promise<Run>;

/** Starts a run with the dialog's input, if it has one, and opens the run's page. */
function useStart(start: Start): Command['perform'] {
  const { route } = useLocation();
  return async (write, answers) => {
    const run = await start(write, answers, answers.input?.trim() ? parseJson(answers.input) : undefined);
    route(paths.run(run.id));
    return statusOfRun(run);
  };
}

function InputField({ example }: { example?: unknown }): VNode {
  return (
    <label>
      Input as JSON
      <textarea name="input" rows={6} spellcheck={false} defaultValue={JSON.stringify(example, null, 2)} />
    </label>
  );
}

export function RunTask({ task }: { task: Task }): VNode {
  const perform = useStart((write, _answers, input) => write('POST /v1/tasks/:id/run', task.id, { input }));
  return (
    <>
      <Action label="Run now" tone="primary" perform={perform} />
      <Action
        label="Run with input"
        question="Run with this input?"
        choices={{ run: 'Run' }}
        perform={perform}
      >
        <p>It takes the place of the task's own input, for this run alone.</p>
        <InputField example={task.input} />
      </Action>
    </>
  );
}

export function StartRun(): VNode {
  const { owner: searched } = useLocation().query;
  const perform = useStart((write, { target = '', owner }, input) =>
    write('POST /v1/runs', { ...(JSON.parse(target) as { runtime: string }), owner: owner?.trim(), input }),
  );
  return (
    <Action
      label="Start a run"
      tone="primary"
      question="Start a run"
      choices={{ start: 'Start' }}
      perform={perform}
    >
      <TargetField />
      <label>
        Owner <input name="owner" placeholder="system:system" defaultValue={searched} autocapitalize="off" />
      </label>
      <InputField />
    </Action>
  );
}

/** `value` is the part of a request that names it. */
function targetsOf({ id: runtime, tools, routines = [] }: RuntimeInfo): Target[] {
  return [
    ...routines.map((each) => ({
      ...each,
      label: `${each.name} (routine)`,
      value: JSON.stringify({ runtime, routine: each.name }),
    })),
    ...tools.map((each) => ({
      ...each,
      label: each.name,
      value: JSON.stringify({ runtime, tool: each.name }),
    })),
  ];
}

interface Target {
  label: string;
  value: string;
  description?: string;
  inputSchema?: object;
}

function TargetField(): VNode {
  const live = useLive('runtimes', () => call('GET /v1/runtimes'), { isFinal: () => true });
  const runtimes = live.data?.items ?? [];
  const { target } = useAnswers();
  const chosen = runtimes.flatMap(targetsOf).find(({ value }) => value === target);
  return (
    <>
      <label>
        Tool or routine
        <select name="target" required>
          <option value="" />
          {runtimes.map((runtime) => (
            <optgroup label={runtime.id}>
              {targetsOf(runtime).map(({ label, value }) => (
                <option value={value}>{label}</option>
              ))}
            </optgroup>
          ))}
        </select>
      </label>
      <Loaded live={live}>
        {({ items }) => items.length === 0 && <p class="muted">No worker has published a runtime yet.</p>}
      </Loaded>
      {chosen?.description && <p class="muted clamped">{chosen.description}</p>}
      {chosen?.inputSchema && (
        <details>
          <summary>The schema of its input</summary>
          <Value value={chosen.inputSchema} />
        </details>
      )}
    </>
  );
}
