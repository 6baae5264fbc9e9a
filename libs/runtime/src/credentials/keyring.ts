import { exactJson, messageOf, parseInput, quote } from '@tickwright/core';
import type { Logger } from 'pino';
import { PermanentError, classifyFailure } from '../tool-errors.ts';
import {
  type Credential,
  type CredentialLookup,
  type CredentialRequest,
  credentialSchema,
} from './credential.ts';
import { guardStrayErrors, recentSecrets } from './recent-secrets.ts';
import { type RedactText, parseRedacted, redactedLog, redactorOf } from './redaction.ts';

/** Looks up one owner's credentials, and remembers them so as to blank them out of whatever is kept. */
export class Keyring {
  /** The credentials that it has found. */
  readonly names = new Set<string>();

  readonly #owner: string;
  readonly #lookUp: CredentialLookup | undefined;
  readonly #spellings = new Set<string>();
  #redactor: RedactText | undefined;

  constructor(owner: string, lookUp: CredentialLookup | undefined) {
    this.#owner = owner;
    this.#lookUp = lookUp;
  }

  async require(name: string, request?: Partial<CredentialRequest>): Promise<Credential> {
    const credential = await this.find(name, request);
    if (credential) return credential;
    const fix = this.#lookUp ? '' : '; add a credentials(owner, name) function to the config';
    throw new PermanentError(`${this.#owner} has no credential ${quote(name)}${fix}`);
  }

  async find(
    name: string,
    { rejected = false }: Partial<CredentialRequest> = {},
  ): Promise<Credential | undefined> {
    let found;
    try {
      found = await this.#lookUp?.(this.#owner, name, { rejected });
    } catch (error) {
      if (classifyFailure(error).kind !== 'unknown') throw error;
      // eslint-disable-next-line preserve-caught-error -- As a cause, it would put the step's own outcome in doubt.
      throw new Error(`the credential ${quote(name)} could not be looked up: ${messageOf(error)}`);
    }
    if (found == null) return undefined;
    const credential = this.#parse(name, found);
    this.conceal(credential.value);
    this.names.add(name);
    return credential;
  }

  /** After a 401. Undefined if there is no other value to try. */
  async renew(name: string, rejected: Credential): Promise<Credential | undefined> {
    const credential = await this.find(name, { rejected: true });
    return credential?.value === rejected.value ? undefined : credential;
  }

  redactText(text: string): string {
    return this.#redactor?.(text) ?? text;
  }

  /** A copy with every string, number and key redacted. Throws if JSON cannot carry the value. */
  redact(value: unknown): unknown {
    if (!this.#redactor || value === undefined) return value;
    return parseRedacted(exactJson(value, []), this.#redactor);
  }

  guardLog(log: Logger): Logger {
    return this.#lookUp || this.#redactor ? redactedLog(log, () => this.#redactor) : log;
  }

  #parse(name: string, found: string | Credential): Credential {
    try {
      return parseInput(credentialSchema, typeof found === 'string' ? { value: found } : found);
    } catch (cause) {
      throw new PermanentError(`the credential ${quote(name)} is malformed: ${messageOf(cause)}`, { cause });
    }
  }

  /** Redacts a secret from now on. */
  conceal(secret: string): void {
    guardStrayErrors();
    const known = this.#spellings.size;
    for (const spelling of recentSecrets.remember(secret)) this.#spellings.add(spelling);
    if (this.#spellings.size > known) this.#redactor = redactorOf(this.#spellings);
  }
}
