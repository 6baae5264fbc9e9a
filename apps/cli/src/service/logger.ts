import pino, { type DestinationStream, type Logger } from 'pino';
import { type Env, readLogLevel } from './environment.ts';
import { passwordMask } from './password-mask.ts';

const BUFFER_BYTES = 8192;
const FLUSH_EVERY_MS = 100;

/** One write for many lines. It blocks, so a slow reader cannot make the buffer grow without bound. */
function bufferedStdout(): DestinationStream {
  const stdout = pino.destination({
    dest: 1,
    sync: true,
    minLength: BUFFER_BYTES,
    periodicFlush: FLUSH_EVERY_MS,
  });
  process.on('exit', () => stdout.flushSync());
  return stdout;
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
