import { setTimeout as sleep } from 'node:timers/promises';
import { type Connection, isCluster } from './connection.ts';
import { isRefusedCommand } from './outage.ts';

/** After this long the caller asks the primary again how many replicas it has. */
const WAIT_FOR = 250;

interface Round {
  replyKeys: string[];
  replicas: number;
  confirmed: Promise<boolean[] | 'no_wait'>;
}

/**
 * Learns whether replicas hold a commit's writes. WAIT blocks its connection, so it has one of its own, which is
 * opened when a replica is first seen. The calls that come during one wait share the next.
 */
export class Replicas {
  readonly #connect: () => Connection;
  readonly #replyLife: number;
  readonly #filling: (Round | undefined)[] = [];
  readonly #latest: Promise<unknown>[] = [];
  #connection: Connection | undefined;
  #isClosed = false;

  constructor(connect: () => Connection, replyLife: number) {
    this.#connect = connect;
    this.#replyLife = replyLife;
  }

  /** False when they were too slow, or when a failover lost the call that wrote `replyKey`. 'no_wait' if Redis refuses WAIT. */
  async confirm(partition: number, replyKey: string, replicas: number): Promise<boolean | 'no_wait'> {
    const round = (this.#filling[partition] ??= this.#nextRound(partition));
    round.replicas = Math.max(round.replicas, replicas);
    const index = round.replyKeys.push(replyKey) - 1;
    const confirmed = await round.confirmed;
    return confirmed === 'no_wait' ? confirmed : confirmed[index] === true;
  }

  close(): void {
    this.#isClosed = true;
    this.#connection?.disconnect();
  }

  #nextRound(partition: number): Round {
    const confirmed = Promise.resolve(this.#latest[partition]).then(() => {
      this.#filling[partition] = undefined;
      return this.#isClosed ? [] : this.#ask(round);
    });
    const round: Round = { replyKeys: [], replicas: 0, confirmed };
    this.#latest[partition] = confirmed;
    return round;
  }

  // WAIT alone could be answered by a new primary that never saw the call. Touching the call's reply proves that this
  // server has it, and is a later write on this socket, which is what WAIT waits for.
  async #ask({ replyKeys, replicas }: Round): Round['confirmed'] {
    const connection = (this.#connection ??= this.#connect());
    const touches = replyKeys.map((key) => ['pexpire', key, this.#replyLife]);
    const pipeline = connection.pipeline([...touches, ['wait', replicas, WAIT_FOR]]);
    const replies = await pipeline.exec().catch(() => null);
    const waitError = replies?.at(-1)?.[0];
    if (waitError && isRefusedCommand(waitError)) return 'no_wait';
    if (!replies || replies.some(([error]) => error)) {
      if (isCluster(connection)) connection.refreshSlotsCache();
      await sleep(WAIT_FOR);
      return [];
    }
    const answers = replies.map(([, answer]) => Number(answer));
    const acknowledged = answers.pop() ?? 0;
    return answers.map((touched) => touched === 1 && acknowledged >= replicas);
  }
}
