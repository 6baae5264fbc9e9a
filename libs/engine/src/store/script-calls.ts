import { setTimeout as sleep } from 'node:timers/promises';
import { TickwrightError } from '@tickwright/core';
import type { Temper } from './connection.ts';
import { isOutage } from './outage.ts';
import { Replicas } from './replicas.ts';
import { type Script, assemble, settingsFor } from './script.ts';
import type { Store } from './store.ts';

const RETRY_AFTER = 250;
/** How long a write may go unconfirmed before it is reported, and a prompt caller is refused. */
const CONFIRMED_WITHIN = 1000;

const NO_INFO =
  'this Redis refuses INFO inside scripts, which is how its replicas are counted; ' +
  'set TICKWRIGHT_WAIT_FOR_REPLICAS to the number of replicas, or to 0 if it has none';
const NO_WAIT =
  'this Redis refuses WAIT, so no write can be confirmed on its replicas; ' +
  'allow the command, or set TICKWRIGHT_WAIT_FOR_REPLICAS to 0 and accept that a failover can repeat or lose work';

type Answer = [now: number, reply: string, replicas: number];
type ScriptCommand = (...args: (string | string[])[]) => Promise<Answer>;

interface Defined {
  command: ScriptCommand;
  /** As JSON. */
  settings: string;
}

/** Gets each call to a script through, once, and onto the replicas. lua/frame.lua is the other half. */
export class ScriptCalls {
  readonly #store: Store;
  readonly #temper: Temper;
  readonly #defined = new Map<string, Defined>();
  readonly #replicas: Replicas;
  /** Per partition, the calls whose replies have arrived, so that Redis can forget them. */
  readonly #received: string[][] = [];
  #isClosed = false;

  constructor(store: Store, temper: Temper) {
    this.#store = store;
    this.#temper = temper;
    this.#replicas = new Replicas(() => store.connect('prompt'), 10 * store.settings.lease);
  }

  /** Sending a call again is safe: Redis repeats its reply, or runs it afresh if a failover lost it. */
  async call(script: Script<never, unknown>, partition: number, items: string[]): Promise<string> {
    const callId = this.#store.newToken();
    const { command, settings } = this.#defined.get(script.name) ?? this.#define(script);
    const keys = this.#store.keys(partition);
    const received = (this.#received[partition] ??= []);
    // With two keys that do not exist, Cluster holds the call back while the slot is split between two primaries.
    const header = [keys.base, keys.reply, settings, callId, received.splice(0).join(' ')];
    const startedAt = performance.now();
    for (;;) {
      try {
        const [now, reply, replicas] = await command(header, items);
        this.#store.clock.hear(now, startedAt);
        if (replicas < 0) throw this.#lacks(NO_INFO);
        const confirmed =
          replicas === 0 || (await this.#replicas.confirm(partition, keys.reply + callId, replicas));
        if (confirmed === 'no_wait') throw this.#lacks(NO_WAIT);
        if (confirmed) {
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

  /** It stops a start. Later it counts as an outage, so that a worker keeps its runs until Redis is mended. */
  #lacks(message: string): TickwrightError {
    return new TickwrightError(this.#store.isOpen ? 'unavailable' : 'conflict', message);
  }

  #define(script: Script<never, unknown>): Defined {
    const { redis, settings } = this.#store;
    const name = `tickwright:${script.name}`;
    const lua = assemble(script);
    redis.defineCommand(name, { numberOfKeys: 2, lua });
    const command = (Reflect.get(redis, name) as ScriptCommand).bind(redis);
    const defined = { command, settings: settingsFor(lua, settings) };
    this.#defined.set(script.name, defined);
    return defined;
  }
}

function unconfirmed(replicas: number): TickwrightError {
  const who = replicas === 1 ? "Redis's replica has not" : `not all ${replicas} of Redis's replicas have`;
  return new TickwrightError('unavailable', `${who} confirmed a write, which may still take effect`);
}
