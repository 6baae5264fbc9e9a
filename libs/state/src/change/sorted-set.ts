import { type Entry, type Range, compareEntries } from './ranges.ts';

/** Members in order of score and then name, for the store in memory. */
export class SortedSet {
  readonly #scores = new Map<string, number>();
  readonly #entries: Entry[] = [];

  get size(): number {
    return this.#scores.size;
  }

  score(member: string): number | undefined {
    return this.#scores.get(member);
  }

  add(member: string, score: number): void {
    this.remove(member);
    this.#scores.set(member, score);
    this.#entries.splice(this.#placeOf([member, score]), 0, [member, score]);
  }

  remove(member: string): void {
    const score = this.#scores.get(member);
    if (score === undefined) return;
    this.#scores.delete(member);
    this.#entries.splice(this.#placeOf([member, score]), 1);
  }

  range({ isPastStart, isBeforeEnd, isReversed }: Range, limit: number): Entry[] {
    const [start, end] = [this.#firstWhere(isPastStart), this.#firstWhere((entry) => !isBeforeEnd(entry))];
    return isReversed
      ? this.#entries.slice(Math.max(start, end - limit), end).reverse()
      : this.#entries.slice(start, Math.min(end, start + limit));
  }

  #placeOf(wanted: Entry): number {
    return this.#firstWhere((entry) => compareEntries(entry, wanted) >= 0);
  }

  /** For a test that fails up to some entry and holds from there on. */
  #firstWhere(holds: (entry: Entry) => boolean): number {
    let [low, high] = [0, this.#entries.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (holds(this.#entries[middle] as Entry)) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
