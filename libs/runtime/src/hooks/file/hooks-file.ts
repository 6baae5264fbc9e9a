import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { TickwrightError, formatBytes, messageOf } from '@tickwright/core';
import type { HookRuntime } from '../handlers/handler-type.ts';
import { type Declarations, parseHooksFile } from './parse-file.ts';

const LARGEST_FILE = 2 ** 20;

/** A runtime's `hooks.json`. It is read by its path each time, so a rename over it or a swapped link is seen. */
export class HooksFile {
  readonly path: string;
  readonly #runtime: HookRuntime;

  constructor(location: string | URL, runtime: HookRuntime) {
    this.path = location instanceof URL ? fileURLToPath(location) : resolve(location);
    this.#runtime = runtime;
  }

  /** Throws a problem that starts with the file's path. */
  load(): Declarations {
    try {
      if (statSync(this.path).size > LARGEST_FILE) {
        throw new TickwrightError('too_large', `is over the limit of ${formatBytes(LARGEST_FILE)}`);
      }
      const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(this.path));
      return parseHooksFile(text, { runtime: this.#runtime, directory: dirname(this.path) });
    } catch (cause) {
      const { code = 'invalid_request', errors = [] } = cause instanceof TickwrightError ? cause : {};
      throw new TickwrightError(code, `${this.path}: ${messageOf(cause)}`, { errors, cause });
    }
  }
}
