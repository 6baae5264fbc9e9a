import type { Notification } from '@modelcontextprotocol/client';
import { type JsonObject, messageOf, parseOutsideJson } from '@tickwright/core';
import { type Fleet, type LeaderLock, oneAtATime } from '@tickwright/runtime';
import type { Connection } from '../sources/connection.ts';
import type { Session } from '../sources/session.ts';
import { eventOf } from './event-of.ts';
import { type Unsubscribe, subscribe } from './subscribe.ts';

/** Turns a server's notifications into events, on the one worker that holds the server's leader lock. */
export class Bridge {
  readonly #connection: Connection;
  readonly #fleet: Fleet;
  readonly #lock: LeaderLock;
  #listening: { session: Session; unsubscribe: Unsubscribe; isComplete: boolean } | undefined;
  #lastTrouble: string | undefined;
  #isClosed = false;

  constructor(connection: Connection, fleet: Fleet) {
    this.#connection = connection;
    this.#fleet = fleet;
    this.#lock = fleet.leaderLock(`mcp:${connection.runtimeId}:${connection.name}`);
    const review = async (): Promise<void> => {
      await this.#reviewSeat();
      // Not awaited: a slow server must not delay the leader lock's next renewal.
      this.#reviewSubscriptions().catch(this.#warnOf('subscribing to an MCP server failed'));
    };
    fleet.repeat('choosing who listens to an MCP server', review);
    connection.on(
      'settled',
      () => void review().catch(this.#warnOf('the leader lock of an MCP server could not be checked')),
    );
    connection.on('notification', (notification) => this.#forward(notification));
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#reviewSeat();
  }

  /** A worker that cannot reach the server leaves the leader lock to one that can. */
  readonly #reviewSeat = oneAtATime(() =>
    this.#connection.session && !this.#isClosed ? this.#lock.hold() : this.#lock.leave(),
  );

  readonly #reviewSubscriptions = oneAtATime(async () => {
    const { server, log } = this.#connection;
    const session = this.#lock.isHeld() ? this.#connection.session : undefined;
    const earlier = this.#listening;
    const isSame = session === earlier?.session;
    // What an older server refused is asked for again: the resource may exist by now.
    if (isSame && (!session || session.needsListening || earlier?.isComplete)) return;
    if (!isSame) {
      this.#listening = undefined;
      if (earlier && !earlier.session.isRetired) await earlier.unsubscribe();
    }
    if (!session) return;
    const { unsubscribe, refused } = await subscribe(session, [...new Set(server.subscribe)]);
    this.#listening = { session, unsubscribe, isComplete: refused.length === 0 };
    if (isSame) return;
    if (refused.length > 0) log.warn({ uris: refused }, 'an MCP server refused subscriptions');
    log.info('listening to an MCP server');
  });

  #forward({ method, params }: Notification): void {
    if (!this.#lock.isHeld()) return;
    const { name, runtimeId, keyring } = this.#connection;
    // An event takes no number past 2^53, and one written as 1e18 is still a number here.
    const payload = params && (parseOutsideJson(JSON.stringify(keyring.redact(params))) as JsonObject);
    const event = eventOf(name, { method, params: payload });
    if (event)
      this.#fleet.sendEvent(runtimeId, event).catch(this.#warnOf('a notification could not become an event'));
  }

  #warnOf(what: string): (error: unknown) => void {
    return (error) => {
      const trouble = messageOf(error);
      if (!this.#isClosed && trouble !== this.#lastTrouble)
        this.#connection.log.warn({ error: trouble }, what);
      this.#lastTrouble = trouble;
    };
  }
}
