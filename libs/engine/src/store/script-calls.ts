import { setTimeout as sleep } from 'node:timers/promises';
import { TickwrightError } from '@tickwright/core';
import type { Temper } from './connection.ts';
import { isOutage } from './outage.ts';
import { Replicas } from './replicas.ts';
import { type Script, assemble } from './script.ts';
import type { Store } from './store.ts';

const RETRY_AFTER = 250;
/** How long a write may go unconfirmed before it is reported, and a prompt caller is refused. */
const CONFIRMED_WITHIN = 1000;

type Answer = [now: number, reply: string, replicas: number];
type ScriptCommand = (...args: (string | string[])[]) => Promise<Answer>;

/** Gets each call to a script through, once, and onto the replicas. lua/frame.lua is the other half. */
export class ScriptCalls {
  readonly #store: Store;
  readonly #temper: Temper;
  readonly #settingsJson: string;
  readonly #replicas: Replicas;
  readonly #onClock: (now: number) => void;
  /** Per partition, the calls whose replies have arrived, so that Redis can forget them. */
  readonly #received: string[][] = [];
  #isClosed = false;

  constructor(store: Store, temper: Temper, onClock: (now: number) => void) {
    this.#store = store;
    this.#temper = temper;
    this.#onClock = onClock;
    this.#settingsJson = JSON.stringify(store.settings);
    this.#replicas = new Replicas(() => store.connect('prompt'), 10 * store.settings.lease);
  }

  /** Sending a call again is safe: Redis repeats its reply, or runs it afresh if a failover lost it. */
  async call(script: Script<never, unknown>, partition: number, items: string[]): Promise<string> {
    const callId = this.#store.newToken();
    const keys = this.#store.keys(partition);
    const received = (this.#received[partition] ??= []);
    // With two keys that do not exist, Cluster holds the call back while the slot is split between two primaries.
    const header = [keys.base, keys.reply, this.#settingsJson, callId, received.splice(0).join(' ')];
    const startedAt = performance.now();
    for (;;) {
      try {
        const [now, reply, replicas] = await this.#commandFor(script)(header, items);
        this.#onClock(now);
        if (replicas === 0 || (await this.#replicas.confirm(partition, keys.reply + callId, replicas))) {
          received.push(callId);
          return reply;
        }
        if (performance.now() - startedAt > CONFIRMED_WITHIN) throw unconfirmed(replicas);
      } catch (error) {
        if (this.#isClosed || !isOutage(error)) throw error;
        this.#store.reportTrouble('Redis is not taking writes', error);
        if (this.#temper === 'prompt') throw error;
        await sleep(RETRY_AFTER);
      }
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#replicas.close();
  }

  #commandFor(script: Script<never, unknown>): ScriptCommand {
    const { redis } = this.#store;
    const name = `tickwright:${script.name}`;
    if (!(name in redis)) redis.defineCommand(name, { numberOfKeys: 2, lua: assemble(script) });
    return (Reflect.get(redis, name) as ScriptCommand).bind(redis);
  }
}

function unconfirmed(replicas: number): TickwrightError {
  const who = replicas === 1 ? "Redis's replica has not" : `not all ${replicas} of Redis's replicas have`;
  return new TickwrightError('unavailable', `${who} confirmed a write, which may still take effect`);
}
