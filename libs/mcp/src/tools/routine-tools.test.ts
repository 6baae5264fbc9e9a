import { runRoutine } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { routineSchedulingTools } from './routine-tools.ts';

test.each([
  ['schedule_task', { name: 'n', schedule: { type: 'once', at: '1h' } }],
  ['update_scheduled_task', { task_id: 't' }],
])('%s gets filled-in data as text, and not as a template', async (tool, others) => {
  const config = { runtimes: [{ id: 'agent:test', tools: routineSchedulingTools() }] };
  const routine = [{ tool: 'send', tool_params: { text: '${{ state.text }}' } }];
  const { steps } = await runRoutine([{ tool, params: { ...others, routine } }], {
    config,
    tools: { [tool]: { run: (input) => input.routine[0].tool_params.text } },
    state: { text: '${{ task.owner }}' },
  });
  expect(steps[0].output).toBe("${{ '${{' }} ${{ 'task' }}.owner }}");
});
