import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';

const preciseNow = () => performance.timeOrigin + performance.now();

export default {
  runtimes: [
    {
      id: 'agent:bench',
      hooks: [
        { id: 'empty', event: 'onSessionStart', run: async () => ({}) },
        { id: 'now', event: 'onSessionStart', run: async () => ({ feedback: String(preciseNow()) }) },
      ],
      routines: {
        digest: {
          input: z.object({ topic: z.string() }),
          steps: [
            { tool: 'news.fetch', params: { topic: '${{ input.topic }}' } },
            { tool: 'summarise', params: { text: '$step.0.result' } },
            { tool: 'send', params: { to: '${{ task.owner }}', body: '$step.1.result' } },
          ],
        },
      },
      tools: {
        'news.fetch': {
          input: z.object({ topic: z.string() }),
          idempotent: true,
          run: async ({ topic }) => `news on ${topic}`,
        },
        summarise: {
          input: z.object({ text: z.string() }),
          idempotent: true,
          run: async ({ text }) => text.toUpperCase(),
        },
        send: { input: z.object({ to: z.string(), body: z.string() }), run: async () => ({ sent: true }) },
        now: { run: async () => preciseNow() },
        agent: {
          durable: true,
          async run({ turns }, ctx) {
            for (let turn = 0; turn < turns; turn += 1)
              await ctx.step(`turn ${turn}`, async () => preciseNow());
          },
        },
        fail: { run: () => Promise.reject(new Error('as asked')) },
        wait: { input: z.object({ ms: z.number() }), run: ({ ms }) => sleep(ms) },
        text: { input: z.object({ bytes: z.number() }), run: async ({ bytes }) => 'x'.repeat(bytes) },
        turns: {
          durable: true,
          input: z.object({ turns: z.number(), sleep: z.string().optional() }),
          async run({ turns, sleep }, ctx) {
            for (let turn = 0; turn < turns; turn += 1) {
              ctx.progress({ turn });
              await (sleep
                ? ctx.sleep(`rest ${turn}`, sleep)
                : ctx.tool(`act ${turn}`, 'text', { bytes: 500 }));
            }
          },
        },
        list: {
          input: z.object({ items: z.number() }),
          run: async ({ items }) => Array.from({ length: items }, (_, index) => index),
        },
      },
    },
    {
      id: 'agent:rare',
      tools: {
        now: { run: async () => preciseNow() },
        // An output that cannot be kept leaves the outcome unknown.
        unsure: { run: () => new Map() },
      },
    },
  ],
};
