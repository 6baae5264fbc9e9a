import type { ServerResponse } from 'node:http';
import { type Caller, MINUTE, SECOND, type Settings, TickwrightError } from '@tickwright/core';
import { InFlight, troubleLog } from '@tickwright/engine';
import ipaddr from 'ipaddr.js';
import type { Logger } from 'pino';
import { Allowance } from './allowance.ts';

export class RateLimitedError extends TickwrightError {
  /** In whole seconds, for the Retry-After header. */
  readonly retryAfter: number;

  constructor(cause: string, wait: number) {
    const seconds = Math.ceil(wait / SECOND);
    super('rate_limited', `${cause}; try again in ${seconds} s`);
    this.retryAfter = seconds;
  }
}

/** One IPv6 subscriber has a whole /64, so its addresses count as one. */
function sourceOf(forwarded = ''): string {
  // Some proxies write the client's port too.
  const ip = /^\[(.+)\](?::\d+)?$|^([\d.]+):\d+$/.exec(forwarded)?.slice(1).find(Boolean) ?? forwarded;
  if (!ipaddr.isValid(ip)) return 'unknown';
  const address = ipaddr.process(ip);
  if (address instanceof ipaddr.IPv4) return address.toString();
  return `${ipaddr.IPv6.networkAddressFromCIDR(`${address.toString().split('%')[0]}/64`).toString()}/64`;
}

/** A response that waits behind another on its connection is not told when that closes. */
function endOf(response: ServerResponse): Promise<void> {
  const { socket } = response.req;
  return new Promise((resolve) => {
    const end = (): void => {
      socket.off('close', end);
      resolve();
    };
    response.once('close', end);
    socket.once('close', end);
    if (socket.destroyed) end();
  });
}

/** Counted in this process alone, so a refusal writes nothing to Redis. */
export class RateLimits {
  readonly #requests: Allowance;
  readonly #failures: Allowance;
  readonly #large: InFlight;
  readonly #small: InFlight;
  readonly #reportTrouble: ReturnType<typeof troubleLog>;

  constructor({ ownerKeyRate, failedKeyRate, ownerReads }: Settings, logger: Logger) {
    this.#requests = new Allowance(ownerKeyRate, SECOND);
    this.#failures = new Allowance(failedKeyRate, MINUTE);
    this.#large = new InFlight(ownerReads);
    this.#small = new InFlight(ownerKeyRate);
    this.#reportTrouble = troubleLog(logger);
  }

  /** The other roles belong to the operator, and have no limit. */
  countRequests({ role, keyId = '', owner = '', expiresAt }: Caller, count = 1): void {
    // A user gets a new expiring key by loading a page again, so those of one owner share an allowance.
    const name = expiresAt === undefined ? keyId : owner;
    const wait = role === 'owner' ? this.#requests.take(name, performance.now(), count) : 0;
    if (wait === 0) return;
    throw new RateLimitedError(
      `this key is over its limit of ${this.#requests.size} requests a second`,
      wait,
    );
  }

  /**
   * Resolves when an owner's request may go on. It counts until its response has been taken, so that a slow sender or
   * reader holds up only itself.
   */
  async awaitTurn({ role, owner = '' }: Caller, isLarge: boolean, response: ServerResponse): Promise<void> {
    if (role !== 'owner') return;
    const inFlight = isLarge ? this.#large : this.#small;
    const { size } = this.#requests;
    if (inFlight.waiting(owner) >= size)
      throw new RateLimitedError(`${owner} has ${size} requests waiting for its earlier ones to end`, SECOND);
    const ended = endOf(response);
    await new Promise<void>((begin) => {
      void inFlight.run(owner, () => {
        begin();
        return ended;
      });
    });
    // Otherwise hanging up would be a way past the queue.
    if (response.req.socket.destroyed)
      throw new RateLimitedError('the connection closed before its turn', SECOND);
  }

  /** For a batch whose request has been counted: each further message counts too. */
  countBatch(caller: Caller, messages: number): void {
    const { size } = this.#requests;
    // No wait would let this one through, so it must not be told to try again.
    if (caller.role === 'owner' && messages > size) {
      const limit = `this key's limit of ${size} requests a second`;
      throw new TickwrightError(
        'too_large',
        `the batch has ${messages} messages, over ${limit}; send at most ${size} at a time`,
      );
    }
    this.countRequests(caller, Math.max(0, messages - 1));
  }

  /** Only for a key that has already proved wrong, so that nobody can lock out the valid ones at their address. */
  countFailure(ip: string): void {
    const source = sourceOf(ip);
    const wait = this.#failures.take(source, performance.now());
    if (wait === 0) return;
    this.#reportTrouble('An address keeps sending unknown keys', source);
    const limit = `the limit of ${this.#failures.size} such keys a minute`;
    throw new RateLimitedError(`this key is unknown or was revoked, and this address is over ${limit}`, wait);
  }
}
