import { randomInt } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '@tickwright/client';
import type { Activity } from '@tickwright/core';
import { sign } from '../rewakes/rig.ts';
import { ADMIN_KEY, cleanUpLater } from '../support/index.ts';
import type { Deployment } from './deployment.ts';
import type { Ledger } from './evidence.ts';

const RETRIES = 6;
const ATTEMPT_TIMEOUT = 4000;
const ACTIVITY_PATIENCE = 30_000;

/** The world outside: callers behind a load balancer, a webhook's sender, and a follower of the activity. */
export async function connectClients({ apis, world }: Deployment, ledger: Ledger) {
  const viaAnyApi: typeof fetch = (url, init) => {
    const { pathname, search } = new URL(url instanceof Request ? url.url : url);
    return fetch(apis[randomInt(apis.length)]!.process.url + pathname + search, init);
  };
  const url = apis[0]!.process.url;
  const timeout = `${ATTEMPT_TIMEOUT}ms`;
  const client = createClient({ url, key: ADMIN_KEY, retries: RETRIES, timeout, fetch: viaAnyApi });

  /** The reply, or undefined if none came or it was a refusal that the caller expects. */
  const acknowledged = <T>(request: Promise<T>, ...expectedStatuses: number[]) =>
    request.catch((error) => {
      if (![503, ...expectedStatuses].includes(error.status))
        ledger.surprises.push(`a request failed with ${error.status}: ${error.message}`);
      return undefined;
    });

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

  const activity: Activity[] = [];
  const heard = new EventEmitter().setMaxListeners(0);
  const subscription = await world.engine.activity.follow((each) => {
    activity.push(each);
    heard.emit(`${each.type} ${each.taskId}`, each);
    if (each.type === 'activity.gap') ledger.surprises.push('the follower of the activity missed some');
  });
  cleanUpLater(() => subscription.close());

  /** The task's next activity of this type, or undefined if it is long in coming. */
  const next = (type: string, taskId: string): Promise<Activity | undefined> =>
    once(heard, `${type} ${taskId}`, { signal: AbortSignal.timeout(ACTIVITY_PATIENCE) }).then(
      ([each]) => each,
      () => undefined,
    );

  return { client, acknowledged, postWebhook, activity, next, ledger };
}

export type Clients = Awaited<ReturnType<typeof connectClients>>;
