import { readText } from './read-text.ts';
import type { Env } from './service/environment.ts';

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
