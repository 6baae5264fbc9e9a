import { type Tickwright, toInstant } from '@tickwright/core';
import type { ScheduleRewake } from './arm-rewakes.ts';

/** Schedules through a client. Redis dates the events, so `since` is moved from the host's clock to that one. */
export function hostScheduler(client: Tickwright): ScheduleRewake {
  return async (owner, { since, ...input }) =>
    client.as(owner).rewakes.schedule({
      ...input,
      since: since && toInstant(Date.parse(since) + (await offsetToRedis(client))),
    });
}

/** Zero when one round trip cannot tell the clocks apart. Otherwise it errs early, which loses no event. */
async function offsetToRedis(client: Tickwright): Promise<number> {
  const askedAt = Date.now();
  const redisTime = Date.parse((await client.clock.get()).now);
  const answeredAt = Date.now();
  return askedAt <= redisTime && redisTime <= answeredAt ? 0 : redisTime - answeredAt;
}
