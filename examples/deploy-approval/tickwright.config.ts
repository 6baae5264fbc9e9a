import { defineConfig, defineHook } from 'tickwright';
import { askForApproval } from './approval-service.ts';

const approveDeploys = defineHook({
  id: 'approve-deploys',
  event: 'preTool',
  matcher: 'deploy*',
  idempotent: true,
  async run({ toolInput, rewake, signal }) {
    // The second call: on a worker, when the review has come or its time is up.
    if (rewake) {
      if (rewake.cause === 'timeout') return { decision: 'deny', feedback: 'nobody reviewed it in time' };
      return { decision: rewake.payload.approved === true ? 'allow' : 'deny' };
    }

    const review = await askForApproval(toolInput, signal);
    if (review.approved) return { decision: 'allow' };
    const trigger = { event: { type: 'deploy.reviewed', key: review.id } };
    return {
      decision: 'deny',
      feedback: 'a deploy needs approval, which has been asked for',
      rewakes: [{ trigger, timeout: '10m', reason: 'waiting for a review' }],
    };
  },
});

export default defineConfig({ runtimes: [{ id: 'agent:deployer', hooks: [approveDeploys] }] });
