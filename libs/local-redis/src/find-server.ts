import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { promisify } from 'node:util';

const NAMES = ['redis-server', 'valkey-server'];
const OLDEST_MAJOR = 7;
/** Where infra/provide.sh installs one. */
const PROJECT_FOLDER = '.redis/bin';

async function majorVersionOf(program: string): Promise<number> {
  const { stdout } = await promisify(execFile)(program, ['--version']).catch(() => ({ stdout: '' }));
  return Number(/ v=(\d+)/.exec(stdout)?.[1]);
}

export async function findServer(): Promise<string> {
  const folders = [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), PROJECT_FOLDER];
  const programs = folders.flatMap((folder) => NAMES.map((name) => resolve(folder, name)));
  for (const program of programs.filter(existsSync)) {
    if ((await majorVersionOf(program)) >= OLDEST_MAJOR) return program;
  }
  throw new Error(
    `found no ${NAMES.join(' or ')} of version ${OLDEST_MAJOR} or later on PATH; ` +
      'install one ("brew install redis", "apt install redis-server") or set REDIS_URL',
  );
}
