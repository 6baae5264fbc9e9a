import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '@tickwright/client';
import { startTimer } from '@tickwright/runtime';
import { sign } from '../rewakes/rig.ts';
import { ADMIN_KEY, cleanUpLater } from '../support/index.ts';
import { ATTEMPT_TIMEOUT, RETRIES, createCallers } from './callers.ts';
import type { Deployment } from './deployment.ts';
import type { Ledger } from './evidence.ts';

/** The world outside: callers behind a load balancer, a webhook's sender, and a follower of the activity. */
export async function connectClients({ apis, world }: Deployment, ledger: Ledger) {
  const viaAnyApi: typeof fetch = (url, init) => {
    const { pathname, search } = new URL(url instanceof Request ? url.url : url);
    return fetch(apis[randomInt(apis.length)]!.process.url + pathname + search, init);
  };
  const url = apis[0]!.process.url;
  const timeout = `${ATTEMPT_TIMEOUT}ms`;
  const client = createClient({ url, key: ADMIN_KEY, retries: RETRIES, timeout, fetch: viaAnyApi });

  async function postWebhook(event: object, idempotencyKey: string): Promise<{ matched: number }> {
    const body = JSON.stringify(event);
    const headers = { 'x-rewake-signature': sign(body), 'x-rewake-idempotency-key': idempotencyKey };
    for (let failures = 0; ; failures += 1) {
      const signal = AbortSignal.timeout(ATTEMPT_TIMEOUT);
      const reply = await viaAnyApi(`${url}/rewake/events`, { method: 'POST', body, headers, signal })
        .then((response) => response.json() as any)
        .catch(() => ({ status: 503 }));
      if ('matched' in reply) return reply;
      if (reply.status !== 503 || failures === RETRIES) throw Object.assign(new Error(reply.detail), reply);
      await sleep(300);
    }
  }

  const time = { now: Date.now, start: startTimer };
  const clients = await createCallers({ client, postWebhook, ledger, time }, world.engine.activity.follow);
  cleanUpLater(() => clients.subscription.close());
  return clients;
}
