import { PermanentError, type Tool, defineTool, z } from 'tickwright';
import { INSTRUCTIONS, MOST_TURNS, act } from './act.ts';
import { type Ticket, ticketSchema } from './shop.ts';

export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string;
}

export interface Reply {
  text: string;
  call?: { tool: string; params: object };
}

/** Your own request to a model. On a 429 it throws a `RetryAfterError`, or any error for the default delay. */
export type Model = (messages: Message[], signal: AbortSignal) => Promise<Reply>;

export function plainAgent(model: Model): Tool<{ ticket: Ticket }, string> {
  return defineTool({
    durable: true,
    input: z.object({ ticket: ticketSchema }),
    async run({ ticket }, ctx) {
      const messages: Message[] = [
        { role: 'system', content: INSTRUCTIONS },
        { role: 'user', content: JSON.stringify(ticket) },
      ];
      for (let turn = 0; turn < MOST_TURNS; turn++) {
        ctx.progress({ doing: 'thinking' });
        const reply = await ctx.step(`think ${turn}`, ({ signal }) => model(messages, signal), {
          idempotent: true,
        });
        if (!reply.call) return reply.text;
        const result = await act(ctx, `${turn}.0`, reply.call.tool, reply.call.params);
        messages.push(
          { role: 'assistant', content: JSON.stringify(reply) },
          { role: 'tool', content: JSON.stringify(result) },
        );
      }
      throw new PermanentError(`the model has not finished after ${MOST_TURNS} turns`);
    },
  });
}
