import { defineConfig, defineTool } from 'tickwright';
import { z } from 'zod';

// Stands in for the shop's database.
const BATCHES = [
  { batch: 'batch-1', orders: Array.from({ length: 12 }, (_, index) => ({ id: `order-${index + 1}` })) },
];

const list = defineTool({
  description: 'Lists the orders of the first batch of refunds after the given one',
  input: z.object({ after: z.string().nullable() }),
  idempotent: true,
  run: ({ after }) => BATCHES[BATCHES.findIndex(({ batch }) => batch === after) + 1] ?? { orders: [] },
});

// Idempotent only because the payment service is given the key, and pays once for each.
const refund = defineTool({
  description: 'Refunds one order; here it only goes to the log',
  input: z.object({ id: z.string() }),
  idempotent: true,
  run: ({ id }, ctx) => {
    ctx.log.info({ idempotencyKey: ctx.idempotencyKey }, `refunded ${id}`);
    return { refunded: id };
  },
});

const sendMail = defineTool({
  description: 'Mails the accounts team; here it only goes to the log',
  input: z.object({ body: z.string() }),
  run: ({ body }, ctx) => {
    ctx.log.info(`mailed ${body}`);
  },
});

const closeLedger = defineTool({
  description: "Closes the day's ledger",
  idempotent: true,
  run: (_input, ctx) => ({ closed: ctx.scheduledFor.toISOString().slice(0, 10) }),
});

export default defineConfig({
  runtimes: [
    {
      id: 'agent:refunds',
      tools: { 'refunds.list': list, refund, 'mail.send': sendMail, 'ledger.close': closeLedger },
    },
  ],
});
