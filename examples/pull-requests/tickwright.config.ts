import { setTimeout } from 'node:timers/promises';
import { defineConfig, defineRoutine, defineTool, z } from 'tickwright';

const comment = defineTool({
  description: 'Stands in for a model that reads a commit and comments on it',
  input: z.object({ pullRequest: z.string(), sha: z.string() }),
  async run({ pullRequest, sha }, { log, signal }) {
    await setTimeout(Number(process.env.REVIEW_MS ?? 3000), undefined, { signal });
    log.info({ pullRequest, sha }, 'reviewed');
    return `Reviewed ${sha}`;
  },
});

const review = defineRoutine({
  input: z.looseObject({ pull_request: z.looseObject({ head: z.looseObject({ sha: z.string() }) }) }),
  steps: [
    {
      tool: 'comment',
      params: { pullRequest: '${{ event.key }}', sha: '${{ input.pull_request.head.sha }}' },
    },
  ],
  runTimeout: '10m',
});

export default defineConfig({ runtimes: [{ id: 'agent:review', tools: { comment }, routines: { review } }] });
