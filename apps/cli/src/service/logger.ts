import pino, { type DestinationStream, type Logger } from 'pino';
import type { Env } from '../read-variable.ts';
import { readLogLevel } from './environment.ts';
import { passwordMask } from './password-mask.ts';

const LINES_PER_WRITE = 100;

/**
 * One write for the lines of a turn. It blocks, so a slow reader cannot make them pile up.
 * The destination's own `minLength` would copy its whole buffer for each line.
 */
function bufferedStdout(): DestinationStream {
  const stdout = pino.destination({ dest: 1, sync: true });
  const lines: string[] = [];
  const flush = (): void => {
    if (lines.length > 0) stdout.write(lines.splice(0).join(''));
  };
  process.on('exit', flush);
  return {
    write(line) {
      if (lines.push(line) === 1) setImmediate(flush);
      else if (lines.length === LINES_PER_WRITE) flush();
    },
  };
}

export function createLogger(env: Env, redisUrl: string | undefined, destination = bufferedStdout()): Logger {
  return pino(
    {
      level: readLogLevel(env),
      // ioredis attaches the failed command to its errors: the password for AUTH, users' data for a script.
      redact: { paths: ['err.command.args', 'err.previousErrors'], remove: true },
      hooks: { streamWrite: passwordMask(redisUrl) },
    },
    destination,
  );
}
