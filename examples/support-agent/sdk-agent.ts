import {
  APICallError,
  type JSONValue,
  type LanguageModel,
  type ModelMessage,
  type ToolSet,
  generateText,
} from 'ai';
import { PermanentError, RetryAfterError, type Tool, defineTool, z } from 'tickwright';
import { INSTRUCTIONS, MOST_TURNS, act } from './act.ts';
import { type Ticket, shopTools, ticketSchema } from './shop.ts';

// With no `execute`, the SDK only tells the model about a tool, and hands its calls back.
const tools: ToolSet = Object.fromEntries(
  Object.entries(shopTools).map(([name, { description, input }]) => [
    name,
    { description, inputSchema: input ?? z.object({}) },
  ]),
);

interface Reply {
  text: string;
  messages: ModelMessage[];
  calls: { toolCallId: string; toolName: string; input: unknown }[];
}

/** One model call. Tickwright retries it, so that a 429 parks the run where the SDK would hold a worker. */
async function think(
  model: LanguageModel,
  messages: ModelMessage[],
  abortSignal: AbortSignal,
): Promise<Reply> {
  try {
    const result = await generateText({
      model,
      system: INSTRUCTIONS,
      messages,
      tools,
      abortSignal,
      maxRetries: 0,
    });
    // The SDK has already answered an invalid call, with its error.
    const calls = result.toolCalls.filter(({ invalid }) => !invalid);
    return { text: result.text, messages: result.response.messages, calls };
  } catch (error) {
    if (!APICallError.isInstance(error)) throw error;
    if (!error.isRetryable) throw new PermanentError(error.message, { cause: error });
    const seconds = Number(error.responseHeaders?.['retry-after']);
    throw seconds > 0 ? new RetryAfterError(error.message, `${Math.ceil(seconds)}s`) : error;
  }
}

export function sdkAgent(model: LanguageModel): Tool<{ ticket: Ticket }, string> {
  return defineTool({
    durable: true,
    input: z.object({ ticket: ticketSchema }),
    async run({ ticket }, ctx) {
      const messages: ModelMessage[] = [{ role: 'user', content: JSON.stringify(ticket) }];
      for (let turn = 0; turn < MOST_TURNS; turn++) {
        ctx.progress({ doing: 'thinking' });
        const reply = await ctx.step(`think ${turn}`, ({ signal }) => think(model, messages, signal), {
          idempotent: true,
        });
        messages.push(...(reply.messages as ModelMessage[]));
        for (const [index, { toolCallId, toolName, input }] of reply.calls.entries()) {
          const value = (await act(ctx, `${turn}.${index}`, toolName, input)) as JSONValue;
          const output = { type: 'json', value } as const;
          messages.push({ role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName, output }] });
        }
        if (messages.at(-1)?.role !== 'tool') return reply.text;
      }
      throw new PermanentError(`the model has not finished after ${MOST_TURNS} turns`);
    },
  });
}
