import { type Parked, UNTIL_WOKEN, type Wait } from './outcomes.ts';
import { type StepPath, isWithin } from './step-path.ts';

/** As many as a loop may have children at once. It keeps a run's record, and the commit that ends the run, small. */
const MOST_AT_ONCE = 100;

/** A wait that has begun, and that its host will end. */
export interface OpenWait extends Pick<Wait, 'path' | 'kind'> {
  /** The type and the key of its event. */
  channel?: string;
}

export function openWaitOf(wait: Wait): OpenWait {
  const { path, kind } = wait;
  return { path, kind, channel: kind === 'event' ? `${wait.eventType} ${wait.eventKey}` : undefined };
}

/** The host knows each wait's deadline, and wakes the run for it. */
export function parkedFor({ kind }: Pick<Wait, 'kind'>): Parked {
  return { kind: 'parked', until: UNTIL_WOKEN, reason: kind };
}

/** A run's waits for events, approvals and children, as its worker knows them. It learns of their ends at its next claim. */
export class OpenWaits {
  readonly #open = new Map<StepPath, OpenWait>();
  #unstored: Wait[] | undefined;

  adopt(waits: readonly OpenWait[]): void {
    for (const wait of waits) this.#open.set(wait.path, wait);
  }

  at(path: StepPath): OpenWait | undefined {
    return this.#open.get(path);
  }

  within(step: StepPath): OpenWait[] {
    return [...this.#open.values()].filter(({ path }) => isWithin(path, step));
  }

  get isFull(): boolean {
    return this.#open.size >= MOST_AT_ONCE;
  }

  /** A run uses an event once, so two waits for the same take turns. */
  mayBegin(wait: Wait): boolean {
    const { channel } = openWaitOf(wait);
    return !this.isFull && !(channel && [...this.#open.values()].some((open) => open.channel === channel));
  }

  /** It goes with the next write, as its step's record does. */
  begin(wait: Wait): Parked {
    this.#open.set(wait.path, openWaitOf(wait));
    (this.#unstored ??= []).push(wait);
    return parkedFor(wait);
  }

  takeUnstored(): Wait[] | undefined {
    const waits = this.#unstored;
    this.#unstored = undefined;
    return waits;
  }

  /** For a durable tool that has ended. The host ends its waits when it stores that. */
  forgetWithin(step: StepPath): void {
    for (const { path } of this.within(step)) this.#open.delete(path);
  }
}
