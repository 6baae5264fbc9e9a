import { runRoutine } from '@tickwright/engine';
import { expect, test } from 'vitest';
import { routineSchedulingTools } from '@tickwright/mcp/tools';

test.each([
  ['schedule_task', { name: 'n', schedule: { type: 'once', at: '1h' } }],
  ['update_scheduled_task', { task_id: 't' }],
])('%s gets filled-in data as text, and not as a template', async (tool, others) => {
  const config = { runtimes: [{ id: 'agent:test', tools: routineSchedulingTools() }] };
  const routine = [{ tool: 'send', tool_params: { text: '${{ state.text }}' } }];
  const on = { eventType: 'a', if: 'input.text == "${{ state.text }}"' };
  const { steps } = await runRoutine([{ tool, params: { ...others, routine, onFailure: routine, on } }], {
    config,
    tools: {
      [tool]: {
        run: (input) => [input.routine[0].tool_params.text, input.onFailure[0].tool_params.text, input.on.if],
      },
    },
    state: { text: '${{ task.owner }}' },
  });
  const text = "${{ '${{' }} ${{ 'task' }}.owner }}";
  expect(steps[0].output).toEqual([
    text,
    text,
    String.raw`input.text == "\u0024\u007b\u007b task.owner \u007d\u007d"`,
  ]);
});
