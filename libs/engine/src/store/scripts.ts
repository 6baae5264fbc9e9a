import { readFileSync } from 'node:fs';
import { TickwrightError, messageOf } from '@tickwright/core';
import type { Commit, Read, ReadResult, Reply } from '@tickwright/state';
import { Packr } from 'msgpackr';
import type { Connect, Connection } from './connection.ts';
import { isOutage } from './outage.ts';
import type { RedisClock } from './redis-clock.ts';
import { Replicas } from './replicas.ts';
import type { Store } from './store.ts';
import { sleep } from './timers.ts';

const RETRY_AFTER = 250;
/** How long a write may go unconfirmed before it is reported, and a prompt caller is refused. */
const CONFIRMED_WITHIN = 1000;

const NO_INFO =
  'this Redis refuses INFO inside scripts, which is how its replicas are counted; ' +
  'set TICKWRIGHT_WAIT_FOR_REPLICAS to the number of replicas, or to 0 if it has none';
const NO_WAIT =
  'this Redis refuses WAIT, so no write can be confirmed on its replicas; ' +
  'allow the command, or set TICKWRIGHT_WAIT_FOR_REPLICAS to 0 and accept that a failover can repeat or lose work';

/** A commit has thousands of words. As one argument they cost the client and Redis far less than as one each. */
const packer = new Packr({ useRecords: false, variableMapSize: true });

type ScriptCommand<Answer> = (words: (string | Buffer)[]) => Promise<Answer>;
type ReadCommand = ScriptCommand<[now: number, firstId: number, replies: Reply[]]>;
type CommitCommand = ScriptCommand<[now: number, verdict: number, replicas: number]>;

/** Redis decides by a script's flags whether it may run on a server that is full or takes no writes. */
function defineScript<Answer>(
  redis: Connection,
  file: 'read' | 'commit',
  flags: string,
): ScriptCommand<Answer> {
  const name = `tickwright:${file}:${flags}`;
  const source = readFileSync(new URL(`./lua/${file}.lua`, import.meta.url), 'utf8');
  redis.defineCommand(name, { numberOfKeys: 2, lua: `#!lua flags=${flags}\n${source}` });
  return (Reflect.get(redis, name) as ScriptCommand<Answer>).bind(redis);
}

/** Gets each call of the two scripts through, and each commit onto the replicas, once. */
export class Scripts {
  readonly #store: Store;
  readonly #clock: RedisClock;
  readonly #replicas: Replicas;
  readonly #read: ReadCommand;
  readonly #readAndReserve: ReadCommand;
  readonly #commit: CommitCommand;
  readonly #commitNewWork: CommitCommand;
  /** Per partition, the commits whose replies have arrived, so that Redis can forget them. */
  readonly #received: string[][] = [];
  #hasCommitted = false;
  #isClosed = false;

  constructor(store: Store, redis: Connection, connect: Connect, clock: RedisClock) {
    this.#store = store;
    this.#clock = clock;
    this.#replicas = new Replicas(() => connect('prompt'), 10 * store.settings.lease);
    this.#read = defineScript(redis, 'read', 'no-writes');
    this.#readAndReserve = defineScript(redis, 'read', 'allow-oom');
    this.#commit = defineScript(redis, 'commit', 'allow-oom');
    this.#commitNewWork = defineScript(redis, 'commit', '');
  }

  read(partition: number, read: Read): Promise<ReadResult> {
    const keys = this.#store.keys(partition);
    const words = [keys.reply, keys.replicas, packer.pack({ lastId: keys.lastId, ...read })];
    return this.#throughOutages(async () => {
      const askedAt = performance.now();
      const [now, firstId, replies] = await (read.ids > 0 ? this.#readAndReserve : this.#read)(words);
      this.#clock.hear(now, askedAt);
      return { now, firstId, replies };
    });
  }

  /** Sending it again is safe: Redis repeats its verdict, or judges it afresh if a failover lost it. */
  commit(partition: number, commit: Commit, admitsWork: boolean): Promise<boolean> {
    const keys = this.#store.keys(partition);
    const callId = this.#store.newToken();
    const received = (this.#received[partition] ??= []);
    const { lease, waitForReplicas } = this.#store.settings;
    const plan = {
      received: received.splice(0),
      verdictLife: 10 * lease,
      replicas: waitForReplicas,
      replicaMemory: Math.ceil(lease / 2),
      ...commit,
    };
    const words = [keys.reply, keys.replicas, callId, packer.pack(plan)];
    const startedAt = performance.now();
    return this.#throughOutages(async () => {
      for (;;) {
        const [now, verdict, replicas] = await (admitsWork ? this.#commitNewWork : this.#commit)(words);
        this.#clock.hear(now, startedAt);
        if (replicas < 0) throw this.#lacks(NO_INFO);
        const confirmed =
          replicas === 0 || (await this.#replicas.confirm(partition, keys.reply + callId, replicas));
        if (confirmed === 'no_wait') throw this.#lacks(NO_WAIT);
        if (confirmed) {
          received.push(callId);
          this.#hasCommitted = true;
          return verdict === 1;
        }
        if (performance.now() - startedAt > CONFIRMED_WITHIN) throw unconfirmed(replicas);
      }
    });
  }

  close(): void {
    this.#isClosed = true;
    this.#replicas.close();
  }

  async #throughOutages<Result>(call: () => Promise<Result>): Promise<Result> {
    const store = this.#store;
    for (;;) {
      try {
        return await call();
      } catch (error) {
        // ioredis sends a forgotten script again only once, and Redis may have forgotten it anew.
        if (!this.#isClosed && messageOf(error).startsWith('NOSCRIPT')) continue;
        if (this.#isClosed || !isOutage(error)) throw error;
        store.reportTrouble('Redis is not taking writes', error);
        if (store.retryMode === 'prompt') throw error;
        await sleep(store.timers, RETRY_AFTER);
      }
    }
  }

  /** It stops a start. Later it counts as an outage, so that a worker keeps its runs until Redis is mended. */
  #lacks(message: string): TickwrightError {
    return new TickwrightError(this.#hasCommitted ? 'unavailable' : 'conflict', message);
  }
}

function unconfirmed(replicas: number): TickwrightError {
  const who = replicas === 1 ? "Redis's replica has not" : `not all ${replicas} of Redis's replicas have`;
  return new TickwrightError('unavailable', `${who} confirmed a write, which may still take effect`);
}
