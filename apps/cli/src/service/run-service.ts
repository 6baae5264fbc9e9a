import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { withoutCredentials } from '@tickwright/runtime';
import type { Logger } from 'pino';

/** npm forwards a Ctrl-C that the terminal has already delivered; that echo is not a second signal. */
const ECHO_MS = 500;
/** A start that is nearly done may finish, so that it is drained. One that waits for Redis is given up. */
const START_GRACE_MS = 1000;

export type OnStop = (stop: () => Promise<void>) => void;

function firstSignal(logger: Logger): Promise<NodeJS.Signals> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    const onSignal = (signal: NodeJS.Signals): void => {
      firstAt ??= performance.now();
      resolve(signal);
      if (performance.now() - firstAt < ECHO_MS) return;
      logger.warn({ signal }, 'second signal, exiting without draining');
      process.exit(128 + constants.signals[signal]);
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  });
}

/**
 * Runs `start`, waits for SIGINT or SIGTERM, and ends the process. What `start` hands to `onStop` is
 * stopped in reverse order, also when the start fails half way.
 */
export async function runService(logger: Logger, start: (onStop: OnStop) => Promise<void>): Promise<never> {
  process.on('uncaughtException', (err) => {
    withoutCredentials(logger).fatal({ err }, 'uncaught exception');
    process.exit(1);
  });
  const stops: (() => Promise<void>)[] = [];
  const signalled = firstSignal(logger);
  const started = start((stop) => stops.unshift(stop));
  try {
    await Promise.race([started, signalled.then(() => sleep(START_GRACE_MS))]);
    logger.info({ signal: await signalled }, 'stopping; a second signal exits at once');
  } finally {
    for (const stop of [...stops]) await stop();
  }
  logger.info('stopped');
  // A tool that ignored its signal may still hold a timer or a socket.
  process.exit(0);
}
