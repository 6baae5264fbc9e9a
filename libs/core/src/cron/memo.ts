/** Remembers at least the `size` most recently used results, and at most twice as many. */
export class Memo<Key, Value extends object | number | string> {
  readonly #size: number;
  #recent = new Map<Key, Value>();
  #older: Map<Key, Value> | undefined;

  constructor(size: number) {
    this.#size = size;
  }

  get(key: Key, compute: () => Value): Value {
    const known = this.#recent.get(key);
    if (known !== undefined) return known;
    const value = this.#older?.get(key) ?? compute();
    if (this.#recent.size >= this.#size) {
      this.#older = this.#recent;
      this.#recent = new Map();
    }
    this.#recent.set(key, value);
    return value;
  }
}
