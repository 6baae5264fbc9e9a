import type { Tickwright } from '@tickwright/core';
import { surfaceFor } from '../access/caller-surface.ts';
import { type Engine, type EngineOptions, createEngine } from '../engine.ts';

/** Gives a run's tools the rights of an owner key for that run's owner and runtime. */
export class RunAccess {
  readonly #options: EngineOptions;
  // Made on first use. The worker's own connection will not do: it waits out an outage, where a call must fail.
  #engine: Engine | undefined;
  #isClosed = false;

  constructor(options: EngineOptions) {
    this.#options = options;
  }

  for(owner: string, runtimeId: string): Tickwright {
    if (this.#isClosed) throw new Error('the worker has stopped');
    this.#engine ??= createEngine(this.#options);
    return surfaceFor(this.#engine, { role: 'owner', owner, runtimes: [runtimeId] });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#engine?.close();
  }
}
