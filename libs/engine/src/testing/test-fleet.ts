import { type SettingsInput, type Tickwright, toMillis } from '@tickwright/core';
import type { RuntimeConfig } from '@tickwright/runtime';
import { pino } from 'pino';
import { operateOn, surfaceFor } from '../operations/operator.ts';
import { MemoryServer, MemoryStore } from '../store/memory-store.ts';
import type { RetryMode } from '../store/store.ts';
import { sleep } from '../store/timers.ts';
import { type Worker, startWorkerOn } from '../worker/start-worker.ts';
import { VirtualClock } from './virtual-clock.ts';

/** Workers that come and go on one store in memory, for our own tests of deploys. */
export class TestFleet {
  readonly clock = new VirtualClock(Date.parse('2030-01-01T00:00:00Z'));
  readonly server = new MemoryServer(this.clock.now, this.clock);
  readonly client: Tickwright;
  readonly #settings: SettingsInput;
  #processes = 0;

  constructor(settings: SettingsInput = {}) {
    this.#settings = settings;
    this.client = surfaceFor(operateOn(this.open('prompt')), { role: 'admin' });
  }

  open(retryMode: RetryMode): MemoryStore {
    const options = { settings: this.#settings, logger: pino({ level: 'silent' }) };
    return new MemoryStore(this.server, options, retryMode, this.clock, `process${this.#processes++}-`);
  }

  /** Each starts later than the last, which decides whose runtime the catalogue has. */
  start(...runtimes: RuntimeConfig[]): Promise<Worker> {
    return this.startWith({ config: { runtimes } });
  }

  async startWith(options: Parameters<typeof startWorkerOn>[1]): Promise<Worker> {
    await this.advance('1ms');
    return startWorkerOn((mode) => this.open(mode), options, { watchesFiles: false });
  }

  advance(duration: string): Promise<void> {
    return this.clock.advance(toMillis(duration));
  }

  sleep(duration: string): Promise<void> {
    return sleep(this.clock, toMillis(duration));
  }
}
