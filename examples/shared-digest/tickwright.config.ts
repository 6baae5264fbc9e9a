import { defineConfig, defineRoutine, defineTool, z } from 'tickwright';

const mail = defineTool({
  description: 'Stands in for a mail service',
  input: z.object({ text: z.string() }),
  run: ({ text }, { owner }) => `To ${owner}: ${text}`,
});

const input = z.object({ name: z.string(), hours: z.number().default(24) });

const firstRelease = defineRoutine({
  input,
  steps: [
    { waitFor: { eventType: 'news.ready', eventKey: 'today' } },
    { tool: 'mail', params: { text: 'Hello ${{ input.name }}' } },
  ],
});

const secondRelease = defineRoutine({
  input,
  steps: [
    {
      tool: 'mail',
      params: { text: 'Good morning ${{ input.name }}, here are ${{ input.hours }} hours of news' },
    },
  ],
});

// A real deploy would edit the routine. The variable lets one file play both releases.
const digest = process.env.RELEASE === '2' ? secondRelease : firstRelease;

export default defineConfig({ runtimes: [{ id: 'agent:digest', tools: { mail }, routines: { digest } }] });
