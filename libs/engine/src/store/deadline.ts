import { messageOf } from '@tickwright/core';
import type { Cluster, Command, Redis } from 'ioredis';

type Client = Redis | Cluster;

/** Long enough for a waiting caller's next commands, and too short to starve a Redis that is merely slow. */
const DEADLINE_LASTS = 200;
const AFTER_A_TIMEOUT = 70;

const deadlines = new WeakMap<Client, { patience: number; until: number }>();

function patienceOf(connection: Client): number | undefined {
  const current = deadlines.get(connection);
  return current && performance.now() < current.until ? current.patience : undefined;
}

/** A caller has already waited, so the next commands get only `patience` milliseconds. Any reply ends this. */
export function setDeadline(connection: Client, patience: number): void {
  deadlines.set(connection, {
    patience: Math.min(patience, patienceOf(connection) ?? patience),
    until: performance.now() + DEADLINE_LASTS,
  });
}

function isTimeout(error: unknown): boolean {
  return /timed out/.test(messageOf(error));
}

/**
 * After this process was held up, Node runs the command's timer before it reads a reply that came in time.
 * A stall past the socket's own timeout still loses the reply.
 */
function readBeforeTimingOut(command: Command): void {
  const { reject } = command;
  command.reject = (error): void => {
    if (isTimeout(error)) setImmediate(reject, error);
    else reject(error);
  };
}

/** ioredis times each command alone, so one caller's waits would add up. This makes a connection heed `setDeadline`. */
export function heedDeadlines(connection: Client): void {
  const send = connection.sendCommand.bind(connection) as (command: Command, ...rest: unknown[]) => unknown;
  const onReply = (): void => void deadlines.delete(connection);
  const onError = (error: unknown): void => {
    if (isTimeout(error)) setDeadline(connection, AFTER_A_TIMEOUT);
  };
  connection.sendCommand = (command: Command, ...rest: unknown[]): unknown => {
    readBeforeTimingOut(command);
    // The handshake has no caller.
    const patience = connection.status === 'connect' ? undefined : patienceOf(connection);
    // A command keeps the first timeout that it is given.
    if (patience !== undefined) command.setTimeout(patience);
    // Running out of a short patience starts no new deadline, or a slow Redis would never get a full one again.
    command.promise.then(onReply, patience === undefined ? onError : () => undefined);
    return send(command, ...rest);
  };
}
