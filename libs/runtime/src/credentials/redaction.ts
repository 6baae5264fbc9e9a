import { unescape } from 'node:querystring';
import { isJsonObject } from '@tickwright/core';
import { type Logger, symbols } from 'pino';
import { spellingsOf } from './spellings.ts';

const REDACTED = '[redacted]';
const TOKEN_LIKE = /^(?=.*[\dA-Z])\S+$/;
const SHORTEST_TOKEN = 8;
const LONGEST_TOKEN = 2000;
const URL_PARTS_SOUGHT = 50;

export type RedactText = (text: string) => string;

interface LogHooks {
  streamWrite?: (line: string) => string;
}

/** Takes at least one spelling. */
export function redactorOf(spellings: Iterable<string>): RedactText {
  // Longest first, or a secret that begins with another would leave its end behind.
  const literals = [...spellings]
    .sort((a, b) => b.length - a.length)
    .map((spelling) => spelling.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
  const pattern = new RegExp(literals.join('|'), 'g');
  return (text) => text.replace(pattern, REDACTED);
}

/** Redacts every string, number and key. */
export function parseRedacted(json: string, redactText: RedactText): unknown {
  return JSON.parse(json, (_key, value: unknown) => {
    if (typeof value === 'string') return redactText(value);
    if (typeof value === 'number') return redactText(String(value)) === REDACTED ? REDACTED : value;
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [redactText(key), each]));
  });
}

/**
 * Works on finished lines, so that messages, fields, errors and child loggers are all covered. pino has no public way to
 * give a child logger a hook, so package.json pins its version.
 */
export function redactedLog(log: Logger, currentRedactor: () => RedactText | undefined): Logger {
  const hooks = Reflect.get(log, symbols.hooksSym) as LogHooks | undefined;
  const streamWrite = (line: string): string => {
    const redactText = currentRedactor();
    const clean = redactText ? `${JSON.stringify(parseRedacted(line, redactText))}\n` : line;
    return hooks?.streamWrite?.(clean) ?? clean;
  };
  return Object.assign(log.child({}), { [symbols.hooksSym]: { ...hooks, streamWrite } });
}

/** A URL's path and query can hold a token, and error pages often quote them. */
export function redactPath(text: string, { pathname, search, searchParams }: URL): string {
  const parts = [...pathname.split('/'), ...searchParams.values()].filter((part) => TOKEN_LIKE.test(part));
  // A short one could be a piece of a credential, which could then no longer be recognised.
  const secrets = [pathname + search, pathname, search, ...parts.slice(0, URL_PARTS_SOUGHT)].filter(
    ({ length }) => length >= SHORTEST_TOKEN && length <= LONGEST_TOKEN,
  );
  const spellings = new Set(secrets.flatMap((each) => [each, unescape(each)]).flatMap(spellingsOf));
  return spellings.size > 0 ? redactorOf(spellings)(text) : text;
}
