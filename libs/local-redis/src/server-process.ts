import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { findServer } from './find-server.ts';

interface ServerOptions {
  dir: string;
  args: readonly string[];
  /** For its standard input. */
  input?: string;
  /** Text of the log line to wait for. */
  readyWhen: string;
}

export interface ServerProcess {
  pid: number;
  /** Resolves when the server has ended, for whatever reason. */
  exited: Promise<void>;
  stop(): Promise<void>;
  kill(): Promise<void>;
}

// The shell becomes Redis and leaves a watcher on descriptor 3. If we die, even by SIGKILL, the
// pipe closes with no line written and the watcher stops Redis, so no server outlives its owner.
const WITH_WATCHER = '(read -r _ <&3 || kill $$) >/dev/null 2>&1 & exec "$@" 3<&- 2>&1';

function untilReady(child: ChildProcessWithoutNullStreams, readyWhen: string): Promise<void> {
  return new Promise((resolve, reject) => {
    let lastLines: string[] = [];
    createInterface({ input: child.stdout })
      .on('line', (line) => {
        if (line.includes(readyWhen)) resolve();
        lastLines = [...lastLines.slice(-1), line];
      })
      .on('close', () => reject(new Error(`Redis did not start: ${lastLines.join(' ')}`)));
    child.once('error', reject);
  });
}

export async function startServer({
  dir,
  args,
  input = '',
  readyWhen,
}: ServerOptions): Promise<ServerProcess> {
  const program = await findServer();
  // Detached, so that a terminal's Ctrl-C does not take Redis from a worker that is still draining.
  const child = spawn('/bin/sh', ['-c', WITH_WATCHER, 'sh', program, ...args], {
    cwd: dir,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const watcher = child.stdio[3] as Duplex;
  const exited = new Promise<void>((resolve) => child.once('exit', () => resolve()));
  void exited.then(() => watcher.end('\n'));
  // A broken pipe only means that Redis has gone, which `untilReady` and `exited` report.
  for (const pipe of [child.stdin, watcher]) pipe.on('error', () => {});
  // Through standard input, because `ps` shows arguments to every user.
  child.stdin.end(input);
  await untilReady(child, readyWhen);

  const end = (signal: NodeJS.Signals) => (): Promise<void> => {
    child.kill(signal);
    return exited;
  };
  return {
    pid: child.pid as number,
    exited,
    stop: end('SIGTERM'),
    kill: end('SIGKILL'),
  };
}
