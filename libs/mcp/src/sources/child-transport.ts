import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { type ReadBuffer, STDIO_DEFAULT_MAX_BUFFER_SIZE } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { LongInteger } from '@tickwright/core';
import type { StdioMcpServer } from '@tickwright/runtime';
import { LongNumberQuoter } from './long-numbers.ts';

// Its input closes when this process ends, however that happens. The second of grace is for a server that ends by itself.
const WATCHDOG = 'read _; sleep 1; kill "$1" && sleep 2 && kill -9 "$1"';

/** The SDK has no public way to the child's bytes, so package.json pins its version. */
function keepLongNumbers(transport: StdioClientTransport): void {
  const buffer = Reflect.get(transport, '_readBuffer') as ReadBuffer;
  const append = buffer.append.bind(buffer);
  const quoter = new LongNumberQuoter(STDIO_DEFAULT_MAX_BUFFER_SIZE);
  buffer.append = (chunk) => append(quoter.push(chunk as Buffer));
}

function sendLongIntegers(transport: StdioClientTransport): void {
  const { stdin } = Reflect.get(transport, '_process') as ChildProcessWithoutNullStreams;
  const write = stdin.write.bind(stdin);
  stdin.write = (line: string) => write(LongInteger.unmark(line));
}

/** A server as a child process that cannot outlive this one. The SDK gives it PATH, HOME and the like, and no secret. */
export function childTransport(
  { command, args, env, cwd }: StdioMcpServer,
  onStderr: (line: string) => void,
): StdioClientTransport {
  // Not a subclass, which the SDK would probe in place: some servers exit at a request that they do not know.
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: 'pipe' });
  createInterface({ input: transport.stderr as Readable }).on('line', onStderr);
  keepLongNumbers(transport);
  const start = transport.start.bind(transport);
  transport.start = async () => {
    await start();
    sendLongIntegers(transport);
    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'watchdog', String(transport.pid)], {
      stdio: ['pipe', 'ignore', 'ignore'],
      env: { PATH: process.env.PATH },
    });
    // Where there is no shell, a server is left to notice that its own input has closed.
    watchdog.on('error', () => undefined).unref();
    const { onclose } = transport;
    transport.onclose = () => {
      watchdog.kill('SIGKILL');
      onclose?.();
    };
  };
  return transport;
}
