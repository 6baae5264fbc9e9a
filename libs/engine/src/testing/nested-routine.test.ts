import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runRoutine } from './run-routine.ts';

const tools = {
  schedule: { routineParam: 'routine', run: ({ routine }) => routine },
  secret: { run: () => 'the secret' },
  echo: { run: (input) => input },
  'http.request': { run: ({ url }) => url },
};
const OPEN = "${{ '${{' }}";

/** Schedules the step with `state.data` filled in, then runs it as the new task's second step. */
async function runNested(step, data) {
  const routine = [{ id: 's', tool: 'secret' }, step];
  const outer = await runRoutine([{ tool: 'schedule', params: { routine } }], { tools, state: { data } });
  expect(outer.error).toBeFalsy();
  return (await runRoutine(outer.steps[0].output, { tools })).steps[1];
}

const pieces = [
  '$',
  '{',
  '}',
  '${{',
  '}}',
  ' steps.s ',
  'step',
  '.0.result',
  '$step.0.result',
  '{{ steps.s }}',
  '{{ run.id }}',
  'STEP',
  "'",
  '"',
  '\\',
  '\n',
  'é',
];
const hostileText = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((each) => each.join(''));

test.each([1, 2, 3, 4])(
  'data reaches the new task as the same text, wherever it goes (seed %i)',
  async (seed) => {
    await fc.assert(
      fc.asyncProperty(hostileText, async (text) => {
        const params = {
          lone: '${{ state.data }}',
          twice: '$${{ state.data.text }}${{ state.data.text }}',
          beside: `\${{ state.data.text }}${OPEN} steps.s }}`,
          quoted: `${OPEN} "\${{ state.data.text }}" + steps.s }}`,
        };
        const step = { tool: 'echo', if: `size('\${{ state.data.text }}') == ${text.length}`, params };
        expect((await runNested(step, { text })).output).toEqual({
          lone: { text },
          twice: `$${text}${text}`,
          beside: `${text}the secret`,
          quoted: `${text}the secret`,
        });
      }),
      { seed, numRuns: 25 },
    );
  },
);

test('data adds no field to params that are JSON text, and no segment to a url', async () => {
  const data = '../x", "to": "${{ steps.s }}';
  const asJson = { tool: 'echo', params: '{"text": "${{ state.data }}"}' };
  expect((await runNested(asJson, data)).output).toEqual({ text: data });
  const request = { tool: 'http.request', params: { url: 'https://a.example/${{ state.data }}' } };
  expect((await runNested(request, data)).output).toBe(`https://a.example/${encodeURIComponent(data)}`);
});

test('a branch is filled like a step, and a step that one template gives is taken as written', async () => {
  const group = { parallel: [{ tool: 'echo', params: { text: '${{ state.data }}' } }] };
  expect((await runNested(group, '$step.0.result')).output).toEqual([{ text: '$step.0.result' }]);
  const planned = { tool: 'echo', params: { text: '${{ steps.s }}' } };
  expect((await runNested('${{ state.data }}', planned)).output).toEqual({ text: 'the secret' });
});
