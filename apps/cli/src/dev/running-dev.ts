import { rmSync } from 'node:fs';
import { isAlive, readState, statePath, writeState } from './state-folder.ts';

export const KEY_FILE = 'admin-key';
const API_FILE = 'api';
const ENTRY = /^(\d+) (http:\/\/127\.0\.0\.1:\d+)( own-key)?$/;

/** Tells commands in this folder where the API listens. Returns the way to take that back. */
export function announceDev(url: string, usesKeyFile: boolean): () => Promise<void> {
  writeState(API_FILE, `${process.pid} ${url}${usesKeyFile ? ' own-key' : ''}`);
  return async () => rmSync(statePath(API_FILE), { force: true });
}

/** Once its process has gone, the port may be anyone's, so the entry no longer counts. */
export function findRunningDev(): { url: string; key: string | undefined } | undefined {
  const [, pid, url, usesKeyFile] = ENTRY.exec(readState(API_FILE) ?? '') ?? [];
  if (!url || !isAlive(Number(pid))) return undefined;
  return { url, key: usesKeyFile && readState(KEY_FILE) };
}
