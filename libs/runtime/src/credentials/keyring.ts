import { isJsonObject, messageOf, parseInput, quote } from '@tickwright/core';
import { type Logger, symbols } from 'pino';
import { PermanentError, classifyFailure } from '../tool-errors.ts';
import { type Credential, type CredentialLookup, credentialSchema } from './credential.ts';
import { spellingsOf } from './spellings.ts';

const REDACTED = '[redacted]';

interface LogHooks {
  streamWrite?: (line: string) => string;
}

/** Looks up one owner's credentials, and remembers them so as to blank them out of whatever is kept. */
export class Keyring {
  readonly #owner: string;
  readonly #lookUp: CredentialLookup | undefined;
  readonly #spellings = new Set<string>();
  #pattern: RegExp | undefined;

  constructor(owner: string, lookUp: CredentialLookup | undefined) {
    this.#owner = owner;
    this.#lookUp = lookUp;
  }

  async require(name: string): Promise<Credential> {
    const credential = await this.find(name);
    if (credential) return credential;
    const fix = this.#lookUp ? '' : '; add a credentials(owner, name) function to the config';
    throw new PermanentError(`${this.#owner} has no credential ${quote(name)}${fix}`);
  }

  async find(name: string): Promise<Credential | undefined> {
    let found;
    try {
      found = await this.#lookUp?.(this.#owner, name);
    } catch (error) {
      if (classifyFailure(error).kind !== 'unknown') throw error;
      // eslint-disable-next-line preserve-caught-error -- As a cause, it would put the step's own outcome in doubt.
      throw new Error(`the credential ${quote(name)} could not be looked up: ${messageOf(error)}`);
    }
    if (found == null) return undefined;
    const credential = this.#parse(name, found);
    this.#remember(credential.value);
    return credential;
  }

  redactText(text: string): string {
    return this.#pattern ? text.replace(this.#pattern, REDACTED) : text;
  }

  /** The value as JSON would carry it, with every string, number and key redacted. */
  redact(value: unknown): unknown {
    if (!this.#pattern) return value;
    const json = JSON.stringify(value) as string | undefined;
    return json && this.#parseRedacted(json);
  }

  /** Works on finished lines, so that messages, fields, errors and child loggers are all covered. */
  guardLog(log: Logger): Logger {
    if (!this.#lookUp) return log;
    const hooks = Reflect.get(log, symbols.hooksSym) as LogHooks | undefined;
    const streamWrite = (line: string): string => {
      const clean = this.#pattern ? `${JSON.stringify(this.#parseRedacted(line))}\n` : line;
      return hooks?.streamWrite?.(clean) ?? clean;
    };
    return Object.assign(log.child({}), { [symbols.hooksSym]: { ...hooks, streamWrite } });
  }

  #parse(name: string, found: string | Credential): Credential {
    try {
      return parseInput(credentialSchema, typeof found === 'string' ? { value: found } : found);
    } catch (cause) {
      throw new PermanentError(`the credential ${quote(name)} is malformed: ${messageOf(cause)}`, { cause });
    }
  }

  #remember(secret: string): void {
    const known = this.#spellings.size;
    for (const spelling of spellingsOf(secret)) this.#spellings.add(spelling);
    if (this.#spellings.size === known) return;
    // Longest first, or a secret that begins with another would leave its end behind.
    const literals = [...this.#spellings]
      .sort((a, b) => b.length - a.length)
      .map((spelling) => spelling.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
    this.#pattern = new RegExp(literals.join('|'), 'g');
  }

  #parseRedacted(json: string): unknown {
    return JSON.parse(json, (_key, value: unknown) => {
      if (typeof value === 'string') return this.redactText(value);
      if (typeof value === 'number') return this.#spellings.has(String(value)) ? REDACTED : value;
      if (!isJsonObject(value)) return value;
      return Object.fromEntries(Object.entries(value).map(([key, each]) => [this.redactText(key), each]));
    });
  }
}
