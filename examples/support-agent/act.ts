import { type DurableContext, StepFailedError } from 'tickwright';
import { shopTools } from './shop.ts';

export const INSTRUCTIONS = 'Resolve the ticket. Read its order, refund it if it arrived damaged, and reply.';
export const MOST_TURNS = 20;

/** Carries out one call that the model asked for, and gives what to tell the model. `id` is the call's place in the loop. */
export async function act(ctx: DurableContext, id: string, tool: string, params: unknown): Promise<unknown> {
  // `ctx.tool` reaches every tool of the runtime, and a ticket's text can steer the model.
  if (!Object.hasOwn(shopTools, tool)) return { error: `there is no tool ${tool}` };
  if (tool === 'refund') {
    ctx.progress({ doing: 'waiting for an approval' });
    const { decision, comment } = await ctx.approval(`allow ${id}`, {
      // The approver reads the params that will be used, not the model's account of them.
      prompt: `Refund ${JSON.stringify(params)}?`,
      approvers: ['user:kim'],
      timeout: '7d',
      onDeny: 'continue',
      onTimeout: 'continue',
    });
    if (decision !== 'approved') return { error: 'the refund was not approved', comment };
  }
  ctx.progress({ doing: `calling ${tool}` });
  try {
    return await ctx.tool(`${tool} ${id}`, tool, params);
  } catch (error) {
    // Only a call that failed for good gets here. A retry or an unknown outcome is never thrown.
    if (error instanceof StepFailedError) return { error: error.message };
    throw error;
  }
}
