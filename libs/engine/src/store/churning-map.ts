/**
 * A map for entries that come and go thousands of times a second. When V8 resizes a `Map`, the old table points to the
 * new one, so a single table in the old generation keeps every later entry alive until a full collection.
 */
export class ChurningMap<Value> {
  readonly #entries = Object.create(null) as Record<string, Value | undefined>;

  get(key: string): Value | undefined {
    return this.#entries[key];
  }

  set(key: string, value: Value): void {
    this.#entries[key] = value;
  }

  delete(key: string): void {
    delete this.#entries[key];
  }

  values(): Value[] {
    return Object.values(this.#entries) as Value[];
  }
}
