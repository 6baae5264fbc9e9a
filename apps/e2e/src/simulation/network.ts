import { TickwrightError } from '@tickwright/core';
import { MemoryServer, type VirtualClock } from '@tickwright/engine';
import type { Process } from './process.ts';

/** A prompt store gives up on a reply after this long. */
const REPLY_WITHIN = 2000;
const USUAL_LATENCY = 2;

/** Faults that lie in wait for the next message of their kind. */
export const TRAPS = [
  'read delayed',
  'commit delayed',
  'reply to a commit lost',
  'job lost',
  'job doubled',
  'job delayed',
  'wake-up lost',
  'wake-up doubled',
  'wake-up early',
  'cancellation or wake-up message lost',
] as const;

export type Trap = (typeof TRAPS)[number];

/** The server, and what is wrong between it and the processes at present. */
export class Network {
  readonly clock: VirtualClock;
  readonly server: MemoryServer;
  readonly lease: number;
  /** Every fault that has hit. */
  readonly faults: string[] = [];
  readonly traps = new Set<Trap>();
  readonly slowUntil = new WeakMap<Process, number>();
  readonly cutUntil = new WeakMap<Process, number>();
  stalledUntil = 0;

  constructor(clock: VirtualClock, lease: number) {
    this.clock = clock;
    this.server = new MemoryServer(clock.now, clock);
    this.lease = lease;
  }

  /** Whether the trap was set. It then counts as a fault, and is used up. */
  springs(trap: Trap) {
    return this.traps.delete(trap) && this.faults.push(trap) > 0;
  }

  /** Up to two leases, so it may or may not cost a worker its runs. */
  longDelay() {
    return Math.floor(this.clock.random() ** 2 * 2 * this.lease);
  }

  latencyOf(process: Process) {
    const isSlow = this.clock.now() < (this.slowUntil.get(process) ?? 0);
    return Math.floor(this.clock.random() * (1 + (isSlow ? 100 : 1) * USUAL_LATENCY));
  }
}

/** One process's connection to the server. It keeps its requests in order, but for those that a fault holds up. */
export class Connection {
  readonly #network: Network;
  readonly #process: Process;
  #lastArrival = 0;
  #lastReply = 0;
  /** A prompt connection tells its caller of an outage, and a patient one waits. */
  isPrompt = false;

  constructor(network: Network, process: Process) {
    this.#network = network;
    this.#process = process;
  }

  /** A request that was sent takes effect, also if its sender has given up or died by then. */
  ask<Reply>(work: () => Reply | Promise<Reply>, { heldFor = 0, losesReply = false } = {}) {
    const [network, process] = [this.#network, this.#process];
    const { clock } = network;
    return new Promise<Reply>((resolve, reject) => {
      const giveUp = () => reject(new TickwrightError('unavailable', 'Redis is out of reach'));
      const reconnectsAt = network.cutUntil.get(process) ?? 0;
      if (this.isPrompt && clock.now() < reconnectsAt) return void process.start(1, giveUp);

      const sentAt = Math.max(clock.now(), reconnectsAt, network.stalledUntil);
      this.#lastArrival = Math.max(this.#lastArrival, sentAt + network.latencyOf(process));
      const wait = this.#lastArrival + heldFor - clock.now();
      if (this.isPrompt && wait > REPLY_WITHIN) process.start(REPLY_WITHIN, giveUp);

      const answer = (reply: Reply) => {
        this.#lastReply = Math.max(this.#lastReply, clock.now() + network.latencyOf(process));
        if (!losesReply) process.start(this.#lastReply - clock.now(), () => resolve(reply));
        else if (this.isPrompt) process.start(REPLY_WITHIN, giveUp);
        // A patient store sends the commit again, and the server repeats its verdict.
        else process.start(network.longDelay(), () => resolve(reply));
      };
      clock.start(wait, () => void Promise.resolve(work()).then(answer));
    });
  }
}
