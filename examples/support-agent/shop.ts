// The tools that the agent works with. Each stands in for a service of yours, and only writes to the log.
import { defineTool, z } from 'tickwright';

export const ticketSchema = z.object({ id: z.string(), orderId: z.string(), text: z.string() });
export type Ticket = z.infer<typeof ticketSchema>;

// A real help desk would assign its oldest new ticket to `ctx.idempotencyKey`, so that a repeat gives the same one.
export const takeTicket = defineTool({
  description: 'Takes the next new ticket, or gives null if there is none',
  output: ticketSchema.nullable(),
  idempotent: true,
  run: (_input, ctx) => {
    const number = Math.floor(ctx.scheduledFor.getTime() / 1000) % 100_000;
    return { id: `ticket-${number}`, orderId: `order-${number}`, text: 'My teapot arrived in pieces.' };
  },
});

/** All that the model may call. */
export const shopTools = {
  get_order: defineTool({
    description: 'Reads an order',
    input: z.object({ orderId: z.string() }),
    idempotent: true,
    run: ({ orderId }) => ({ orderId, item: 'teapot', cents: 4200 }),
  }),

  // Not idempotent, as with a payment service that takes no key: if its outcome is unknown, a person must look.
  refund: defineTool({
    description: 'Pays money back for an order. A person is asked first.',
    input: z.object({ orderId: z.string(), cents: z.int().positive() }),
    run: ({ orderId, cents }, ctx) => {
      ctx.log.info(`refunded ${cents} cents for ${orderId}`);
      return { refunded: cents };
    },
  }),

  send_reply: defineTool({
    description: 'Writes to the customer',
    input: z.object({ ticketId: z.string(), text: z.string() }),
    run: ({ ticketId, text }, ctx) => {
      ctx.log.info(`replied to ${ticketId}: ${text}`);
      return { sent: true };
    },
  }),
};
