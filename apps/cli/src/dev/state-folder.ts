import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const FOLDER = '.tickwright';

export function statePath(name: string): string {
  return join(FOLDER, name);
}

/** Only its user can enter the folder, and git ignores it in any project. */
export function createStateFolder(): void {
  mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
  writeState('.gitignore', '*');
}

export function writeState(name: string, value: string): void {
  writeFileSync(statePath(name), `${value}\n`, { mode: 0o600 });
}

export function readState(name: string): string | undefined {
  const path = statePath(name);
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : undefined;
}

/** Stores `value` unless the file exists, and gives what the file holds. Of two racing starts, one wins. */
export function initState(name: string, value: string): string {
  try {
    writeFileSync(statePath(name), `${value}\n`, { mode: 0o600, flag: 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  return readState(name) || value;
}

/** For a process id that the folder holds. Another user's process does not count. */
export function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}
