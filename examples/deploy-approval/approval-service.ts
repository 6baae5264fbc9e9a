import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type Server, createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const PORT = Number(process.env.APPROVAL_PORT ?? 7430);
const REVIEW_TAKES = 1000;

interface Review {
  id: string;
  approved: boolean;
}

/** What the hook calls. The same deploy gets the same review. */
export async function askForApproval(deploy: unknown, signal: AbortSignal): Promise<Review> {
  const reply = await fetch(`http://127.0.0.1:${PORT}`, {
    method: 'POST',
    body: JSON.stringify(deploy),
    signal,
  });
  return (await reply.json()) as Review;
}

/** Stands in for a reviewer, who approves everything after a second. It has the webhook's secret and no API key. */
export async function startApprovalService(webhookUrl: string, secret: string): Promise<Server> {
  const reviews = new Map<string, Review>();

  async function approve(review: Review): Promise<void> {
    review.approved = true;
    const body = JSON.stringify({
      eventType: 'deploy.reviewed',
      eventKey: review.id,
      payload: { approved: true },
    });
    const headers = {
      'x-rewake-signature': createHmac('sha256', secret).update(body).digest('hex'),
      'x-rewake-idempotency-key': review.id,
    };
    console.log('approval service: approved, calling the webhook');
    const reply = await fetch(webhookUrl, { method: 'POST', body, headers });
    if (!reply.ok) throw new Error(`the webhook answered ${reply.status}: ${await reply.text()}`);
  }

  function reviewOf(deploy: string): Review {
    const known = reviews.get(deploy);
    if (known) return known;
    const review = { id: randomUUID(), approved: false };
    reviews.set(deploy, review);
    setTimeout(() => void approve(review), REVIEW_TAKES);
    return review;
  }

  const server = createServer((request, response) => {
    void text(request).then((deploy) => response.end(JSON.stringify(reviewOf(deploy))));
  });
  await once(server.listen(PORT, '127.0.0.1'), 'listening');
  return server;
}
