import type { Store } from '../store/store.ts';
import type { Effect, Lane, OutboxJob } from './queues.ts';

const FIRST_TURN = 1;

/** A few megabytes of ids. */
const MOST_SUBJECTS_HELD = 200_000;

function isLaterTurn(effect: Effect): effect is OutboxJob {
  return effect.kind === 'job' && effect.turn > FIRST_TURN;
}

/** Queues first turns at once and holds the others back, so that a late page's first go before an early page's last. */
export class JobsInTurn {
  readonly #add: (jobs: Effect[]) => Promise<void>;
  readonly #adding: Promise<void>[] = [];
  #held: OutboxJob[] = [];
  #heldSubjects = 0;

  constructor(store: Store, { partition }: Lane) {
    this.#add = (jobs) => store.queues.apply(partition, jobs);
  }

  async take(effects: Effect[]): Promise<void> {
    this.#adding.push(this.#add(effects.filter((effect) => !isLaterTurn(effect))));
    for (const job of effects.filter(isLaterTurn)) {
      this.#held.push(job);
      this.#heldSubjects += job.subjects.length;
    }
    if (this.#heldSubjects >= MOST_SUBJECTS_HELD) await this.release();
  }

  async release(): Promise<void> {
    const held = this.#held.sort((a, b) => a.turn - b.turn);
    this.#held = [];
    this.#heldSubjects = 0;
    await Promise.all([...this.#adding.splice(0), this.#add(held)]);
  }
}
