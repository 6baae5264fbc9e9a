import { CallContext } from './call-context.ts';

/**
 * The progress of a durable tool that is entered again. On its way to the calls that it made before, the tool reports
 * what it reported then, and sending that again would make its progress go backwards.
 */
export class ReplayedProgress {
  readonly #context: CallContext;
  /** The calls of earlier entries that the tool has not come to in this one. */
  readonly #namesAhead = new Set<string>();
  /** Sends what the tool has last reported on its way to those. That is old if one of them follows it. */
  #sendHeld: (() => void) | undefined;

  constructor(context: CallContext) {
    this.#context = context;
  }

  expectCall(name: string): void {
    this.#namesAhead.add(name);
  }

  /** What is reported while a call is at work is always new. */
  report(data: unknown, isCallAtWork: boolean): void {
    this.#sendHeld = CallContext.prepareProgress(this.#context, data);
    if (this.#namesAhead.size === 0 || isCallAtWork) this.flush();
  }

  noteCall(name: string): void {
    if (this.#namesAhead.delete(name)) this.#sendHeld = undefined;
    else this.flush();
  }

  flush(): void {
    this.#sendHeld?.();
    this.#sendHeld = undefined;
  }
}
