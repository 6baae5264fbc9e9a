import { offerRoom } from '../limits/limit.ts';
import { claimRewake } from '../rewakes/claim-rewake.ts';
import { HeldRewake } from '../rewakes/held-rewake.ts';
import { kindOf } from '../store/ids.ts';
import { continueRun } from '../waits/run-waits.ts';
import type { Crew } from './crew.ts';
import { HeldRun } from './held-run.ts';
import type { Claimed } from './intake.ts';

/** Takes the lease on whatever a subject needs done. */
export async function claimSubject(crew: Crew, subject: string): Promise<Claimed | undefined> {
  const { guard, store } = crew;
  if (kindOf(subject) === 'rewake') {
    const fire = await claimRewake(store, subject);
    return fire && (() => new HeldRewake(crew, fire).perform());
  }
  if (kindOf(subject) === 'limit') return offerRoom(store, subject).then(() => undefined);
  const lease = await (kindOf(subject) === 'task'
    ? guard.tryBegin(subject, Infinity)
    : continueRun(crew, subject));
  return lease && (() => new HeldRun(crew, lease).perform());
}
