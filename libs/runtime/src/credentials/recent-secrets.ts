import type { Logger } from 'pino';
import { redactedLog, redactorOf } from './redaction.ts';
import { spellingsOf } from './spellings.ts';
import { strayErrorGuard } from './stray-errors.ts';

const KEPT_PER_PROCESS = 10_000;
const ENDING_LENGTH = 8;

/** The secrets last used. They are filed by their endings, so the time to search a text does not grow with their number. */
export class RecentSecrets {
  readonly #capacity: number;
  /** Oldest first, each with its spellings. */
  readonly #secrets = new Map<string, string[]>();
  /** Not by beginnings, which the tokens of one service share. Two secrets can have a spelling in common. */
  readonly #byEnding = new Map<string, string[]>();

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** Returns the secret's spellings. */
  remember(secret: string): readonly string[] {
    const spellings = this.#secrets.get(secret) ?? this.#file(secret);
    this.#secrets.delete(secret);
    this.#secrets.set(secret, spellings);
    for (const [oldest, its] of this.#secrets) {
      if (this.#secrets.size <= this.#capacity) break;
      this.#forget(oldest, its);
    }
    return spellings;
  }

  redactText(text: string): string {
    const found = new Set<string>();
    for (let end = 1; end <= text.length; end += 1) {
      for (let start = Math.max(0, end - ENDING_LENGTH); start < end; start += 1) {
        for (const spelling of this.#byEnding.get(text.slice(start, end)) ?? [])
          if (text.endsWith(spelling, end)) found.add(spelling);
      }
    }
    return found.size > 0 ? redactorOf(found)(text) : text;
  }

  #file(secret: string): string[] {
    const spellings = [...new Set(spellingsOf(secret))];
    for (const spelling of spellings) {
      const ending = spelling.slice(-ENDING_LENGTH);
      const alike = this.#byEnding.get(ending);
      if (alike) alike.push(spelling);
      else this.#byEnding.set(ending, [spelling]);
    }
    return spellings;
  }

  #forget(secret: string, spellings: string[]): void {
    this.#secrets.delete(secret);
    for (const spelling of spellings) {
      const ending = spelling.slice(-ENDING_LENGTH);
      const alike = this.#byEnding.get(ending) ?? [];
      alike.splice(alike.indexOf(spelling), 1);
      if (alike.length === 0) this.#byEnding.delete(ending);
    }
  }
}

/** One for the process, because a stray error does not say which run it came from, and can outlive it. */
export const recentSecrets = new RecentSecrets(KEPT_PER_PROCESS);

/** Called at each look-up, so that a process which uses no credential gets no listener. */
export const guardStrayErrors = strayErrorGuard((text) => recentSecrets.redactText(text));

/** A logger for errors that nothing caught. It blanks out the credentials that this process last looked up, whoever owns them. */
export function withoutCredentials(log: Logger): Logger {
  return redactedLog(log, () => (text) => recentSecrets.redactText(text));
}
