import type { Activity, Follow, Tickwright } from '@tickwright/core';
import type { Ledger } from './evidence.ts';

export const RETRIES = 6;
export const ATTEMPT_TIMEOUT = 4000;
const ACTIVITY_PATIENCE = 30_000;

/** How callers reach a deployment, be it real or simulated. */
interface Access {
  client: Tickwright;
  postWebhook(event: object, idempotencyKey: string): Promise<{ matched: number }>;
  ledger: Ledger;
  time: { now(): number; start(delay: number, fire: () => void): () => void };
}

/** All that a story may use. It takes its time from here, so that it also runs on a virtual clock. */
export async function createCallers({ time, ...access }: Access, follow: Follow) {
  const { ledger } = access;

  /** The reply, or undefined if none came or it was a refusal that the caller expects. */
  const acknowledged = <T>(request: Promise<T>, ...expectedStatuses: number[]) =>
    request.catch((error) => {
      if (![503, ...expectedStatuses].includes(error.status))
        ledger.surprises.push(`a request failed with ${error.status}: ${error.message}`);
      return undefined;
    });

  const activity: Activity[] = [];
  const waiting = new Map<string, ((activity: Activity) => void)[]>();
  const subscription = await follow((each) => {
    activity.push(each);
    for (const hear of waiting.get(`${each.type} ${each.taskId}`)?.splice(0) ?? []) hear(each);
    if (each.type === 'activity.gap') ledger.surprises.push('the follower of the activity missed some');
  });

  /** The task's next activity of this type, or undefined if it is long in coming. */
  const next = (type: string, taskId: string) =>
    new Promise<Activity | undefined>((resolve) => {
      const hear = (each?: Activity) => {
        stopTimer();
        resolve(each);
      };
      const stopTimer = time.start(ACTIVITY_PATIENCE, hear);
      waiting.set(`${type} ${taskId}`, [...(waiting.get(`${type} ${taskId}`) ?? []), hear]);
    });

  /** Lets a run, or any run of a task, end with these reasons. Call it before the request, whose reply may be lost. */
  const excuse = (id: string, ...reasons: string[]) =>
    ledger.excuses.push(...reasons.map((reason) => `${id} ${reason}`));

  const sleep = (delay: number) => new Promise<void>((resolve) => time.start(delay, resolve));
  return { ...access, acknowledged, activity, next, excuse, now: time.now, sleep, subscription };
}

export type Clients = Awaited<ReturnType<typeof createCallers>>;
