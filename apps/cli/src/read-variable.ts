import { readFileSync } from 'node:fs';
import { messageOf } from '@tickwright/core';

export type Env = Record<string, string | undefined>;

/** An empty variable counts as unset, because Compose and Kubernetes pass unset ones on as empty. */
export function read(env: Env, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function readValueOrFile(env: Env, name: string): string | undefined {
  const fileVariable = `${name}_FILE`;
  const [value, file] = [read(env, name), read(env, fileVariable)];
  if (!file) return value;
  if (value) throw new Error(`${name} and ${fileVariable} are both set; keep one`);
  const text = readText(file, fileVariable).trim();
  if (!text) throw new Error(`${fileVariable}: ${file} is empty`);
  return text;
}

/** Reads a UTF-8 file without its byte order mark. `source` is the flag or variable that named it. */
function readText(file: string, source: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (cause) {
    throw new Error(`${source}: cannot read ${file} as UTF-8 text: ${messageOf(cause)}`, { cause });
  }
}
