import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { runIfAdmin } from '@tickwright/cli';
import { expect } from 'vitest';
import { API_ADMIN_KEY } from '../support/api.ts';
import { serve } from '../support/console.ts';
import { type World, createWorld, configWith, noop, tempFolder } from '../support/index.ts';

/** Starts a command in this process. `hangUp` makes further writes fail as a closed pipe does. */
export function startCommand(args: string[], env = {}, { input = '', isTTY = false } = {}) {
  const text = { stdout: '', stderr: '' };
  let isClosed = false;
  const sink = (name) =>
    new Writable({
      write(chunk, _, done) {
        if (isClosed && name === 'stdout') return done(Object.assign(new Error('closed'), { code: 'EPIPE' }));
        text[name] += chunk;
        done();
      },
    });
  const stdin = Object.assign(Readable.from([Buffer.from(input)]), { isTTY });
  const exited = runIfAdmin(args, { env, stdin, stdout: sink('stdout'), stderr: sink('stderr') });
  return { text, ended: exited.then((code) => ({ code, ...text })), hangUp: () => (isClosed = true) };
}

/** The command line against an API on the world's store. Words are split at spaces; `more` is passed as it is. */
export async function cliFor(world: World) {
  const env = { TICKWRIGHT_URL: await serve(world), TICKWRIGHT_KEY: API_ADMIN_KEY };
  const run = (words: string, ...more: string[]) => startCommand([...words.split(' '), ...more], env).ended;
  async function text(words: string, ...more: string[]) {
    const result = await run(words, ...more);
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  }
  const json = async (words: string, ...more: string[]) => JSON.parse(await text(words, ...more, '--json'));
  return { env, run, text, json };
}

export async function startCli(tools = {}, settings = {}) {
  const world = createWorld(settings);
  const worker = await world.startWorker(configWith({ noop, echo: { run: (input) => input }, ...tools }));
  return { world, worker, ...(await cliFor(world)) };
}

export async function fileWith(name: string, content: string | Buffer) {
  const path = join(await tempFolder(), name);
  await writeFile(path, content);
  return path;
}
