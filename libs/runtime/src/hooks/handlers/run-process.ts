import { spawn } from 'node:child_process';
import { HandlerOutput } from './output.ts';

/** How long after its exit a process's pipes are read, when something that it left in the background holds them open. */
const LAST_OUTPUT = 200;

export interface ProcessRequest {
  program: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  input: string;
  signal: AbortSignal;
}

export interface ProcessEnd {
  /** The exit code, or the name of the signal that ended it. */
  status: number | string;
  stdout: string;
  stderr: string;
}

/** Runs a program in a process group of its own, which is killed whole on an abort or too much output. */
export function runProcess({ program, args, cwd, env, input, signal }: ProcessRequest): Promise<ProcessEnd> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, env, detached: true });
    child.on('error', reject);
    const { pid } = child;
    if (pid === undefined) return;

    const output = { stdout: new HandlerOutput(), stderr: new HandlerOutput() };
    let lastOutput: NodeJS.Timeout | undefined;
    const closePipes = (): void => {
      for (const pipe of child.stdio) pipe?.destroy();
    };
    const kill = (error: Error): void => {
      reject(error);
      killGroup(pid);
      closePipes();
    };
    const abort = (): void => {
      kill(signal.reason as Error);
    };
    signal.addEventListener('abort', abort);
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].on('data', (chunk: Buffer) => {
        try {
          output[name].add(chunk);
        } catch (error) {
          kill(error as Error);
        }
      });
    }
    // Through setImmediate, so that a busy event loop still reads the pipes once more.
    child.on('exit', () => (lastOutput = setTimeout(() => setImmediate(closePipes), LAST_OUTPUT)));
    child.on('close', (code, killedBy) => {
      clearTimeout(lastOutput);
      signal.removeEventListener('abort', abort);
      resolve({
        status: code ?? String(killedBy),
        stdout: output.stdout.text(),
        stderr: output.stderr.text(),
      });
    });
    // A command need not read its input.
    child.stdin.on('error', () => undefined).end(input);
  });
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // Every member has ended already.
  }
}
