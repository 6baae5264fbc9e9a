import { quote } from '@tickwright/core';
import type { AlertOptions } from '@tickwright/engine';
import { webUrlSchema } from '@tickwright/runtime';
import { type Env, read, readValueOrFile } from '../read-variable.ts';

const SHORTEST_SECRET = 16;
const DEFAULT_PORT = 7420;
const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];
export const LOOPBACK = '127.0.0.1';

export function readSecret(env: Env, name: string): string | undefined {
  const secret = readValueOrFile(env, name);
  if (secret === undefined) return undefined;
  const fix = 'make one with "openssl rand -hex 24"';
  if (secret.length < SHORTEST_SECRET) {
    throw new Error(`${name} has ${secret.length} characters but needs at least ${SHORTEST_SECRET}; ${fix}`);
  }
  // Anything else would not arrive intact in an HTTP header.
  if (/[^!-~]/.test(secret)) throw new Error(`${name} takes one line of ASCII with no spaces; ${fix}`);
  return secret;
}

export function readWebhookSecrets(env: Env): string[] {
  const names = ['TICKWRIGHT_WEBHOOK_SECRET', 'TICKWRIGHT_PREVIOUS_WEBHOOK_SECRET'];
  return names.flatMap((name) => readSecret(env, name) ?? []);
}

export function readAlerts(env: Env): AlertOptions | undefined {
  const url = readValueOrFile(env, 'TICKWRIGHT_ALERT_URL');
  if (url === undefined) return undefined;
  // The value is not shown, because such a URL is often a secret.
  if (!webUrlSchema.safeParse(url).success)
    throw new Error('TICKWRIGHT_ALERT_URL takes an http:// or https:// URL with no user name or password');
  const secret = readSecret(env, 'TICKWRIGHT_ALERT_SECRET');
  if (secret) return { url, secret };
  throw new Error(
    'TICKWRIGHT_ALERT_URL needs TICKWRIGHT_ALERT_SECRET; make one with "echo whsec_$(openssl rand -base64 24)"',
  );
}

export function readPort(env: Env, name: string): number | undefined {
  const text = read(env, name);
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new Error(`${name} is ${quote(text)} but takes a number from 0 to 65535`);
}

export function readApiPort(env: Env): number {
  return readPort(env, 'PORT') ?? DEFAULT_PORT;
}

export function readHost(env: Env): string {
  return read(env, 'HOST') ?? LOOPBACK;
}

export function readLogLevel(env: Env): string {
  const level = read(env, 'LOG_LEVEL')?.toLowerCase() ?? 'info';
  if (LOG_LEVELS.includes(level)) return level;
  throw new Error(`LOG_LEVEL is ${quote(level)} but takes one of ${LOG_LEVELS.join(', ')}`);
}
