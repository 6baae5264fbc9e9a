import { Optional } from '@marcbachmann/cel-js';

/** One unit is one node evaluated, one element visited, or this many characters read or made. */
const CHARACTERS_PER_UNIT = 16;
const UNITS = 1_000_000;

export class ExpressionError extends Error {
  override readonly name = 'ExpressionError';
}

/** What the expressions of one evaluation may spend together. It counts work, not time, so every worker agrees. */
export class Budget {
  readonly #units: number;
  #left: number;
  #exhausted: ExpressionError | undefined;

  constructor(units = UNITS) {
    this.#units = this.#left = units;
  }

  get spent(): number {
    return this.#units - this.#left;
  }

  spend(units: number): void {
    this.#left -= units;
    if (this.#left >= 0) return;
    throw (this.#exhausted ??= new ExpressionError(
      `costs more than the limit of ${this.#units} operations; move this work into a tool`,
    ));
  }

  spendCharacters(count: number): void {
    this.spend(count / CHARACTERS_PER_UNIT);
  }

  /** Pays as it walks, because a value that repeats its parts can be far larger than the memory it takes. */
  spendOnAll(value: unknown): void {
    this.spend(1);
    if (typeof value === 'string' || value instanceof Uint8Array) this.spendCharacters(value.length);
    else if (value instanceof Optional) this.spendOnAll(value.orValue(null));
    else if (typeof value === 'object' && value !== null) {
      for (const child of value instanceof Map ? value.values() : Object.values(value))
        this.spendOnAll(child);
    }
  }
}
