/** Past this many names the one that was seen longest ago is forgotten, which only ever lets a request through. */
const MOST_NAMES = 50_000;

/** A token bucket for each name: `size` requests at once, and `size` more over each `period`. */
export class Allowance {
  readonly #buckets = new Map<string, { tokens: number; at: number }>();

  constructor(
    readonly size: number,
    private readonly period: number,
  ) {}

  /** Takes `count` tokens and gives 0, or takes none and gives the milliseconds until they are there. */
  take(name: string, now: number, count = 1): number {
    const { size, period } = this;
    const { tokens: left = size, at = now } = this.#buckets.get(name) ?? {};
    const tokens = Math.min(size, left + ((now - at) * size) / period);
    this.#buckets.delete(name);
    this.#buckets.set(name, { tokens: tokens < count ? tokens : tokens - count, at: now });
    if (this.#buckets.size > MOST_NAMES) this.#buckets.delete(this.#buckets.keys().next().value as string);
    return Math.max(0, ((count - tokens) * period) / size);
  }
}
