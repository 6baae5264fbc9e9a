// Scripted stand-ins, so that the example needs no account. Like a real model, each knows only what its prompt says.
import { MockLanguageModelV3 } from 'ai/test';
import type { Model, Reply } from './plain-agent.ts';
import type { Ticket } from './shop.ts';

interface Result {
  cents?: number;
  refunded?: number;
}

/** Awaited before each answer, as the time that a model takes. */
type Delay = (turn: number) => Promise<unknown>;

async function answer(ticketJson: string, results: Result[], delay: Delay): Promise<Reply> {
  await delay(results.length);
  const { id: ticketId, orderId } = JSON.parse(ticketJson) as Ticket;
  const [order, refund, reply] = results;
  if (!order) return { text: 'I will read the order.', call: { tool: 'get_order', params: { orderId } } };
  if (!refund)
    return { text: 'It arrived damaged.', call: { tool: 'refund', params: { orderId, cents: order.cents } } };
  const text = refund.refunded ? 'We have refunded your order.' : 'We cannot refund this order.';
  return reply
    ? { text }
    : { text: 'I will reply.', call: { tool: 'send_reply', params: { ticketId, text } } };
}

export function mockPlainModel(delay: Delay): Model {
  return (messages) => {
    const ticket = messages.find(({ role }) => role === 'user')?.content ?? '';
    const results = messages
      .filter(({ role }) => role === 'tool')
      .map(({ content }) => JSON.parse(content) as Result);
    return answer(ticket, results, delay);
  };
}

export function mockSdkModel(delay: Delay): MockLanguageModelV3 {
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const parts = prompt.flatMap((message) => (message.role === 'system' ? [] : [...message.content]));
      const ticket = parts.find((part) => part.type === 'text')?.text ?? '';
      const results = parts.flatMap((part) =>
        part.type === 'tool-result' && part.output.type === 'json' ? [part.output.value as Result] : [],
      );
      const { text, call } = await answer(ticket, results, delay);
      const toolCallId = `call-${results.length}`;
      const calls = call
        ? [
            {
              type: 'tool-call',
              toolCallId,
              toolName: call.tool,
              input: JSON.stringify(call.params),
            } as const,
          ]
        : [];
      return {
        content: [{ type: 'text', text }, ...calls],
        finishReason: { unified: call ? 'tool-calls' : 'stop', raw: undefined },
        usage: {
          inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 0, text: 0, reasoning: 0 },
        },
        warnings: [],
      };
    },
  });
}
