/** Lets each name have so many things in flight. The others wait, in order. */
export class InFlight {
  readonly #most: number;
  readonly #names = new Map<string, { count: number; waiting: (() => void)[] }>();

  constructor(most: number) {
    this.#most = most;
  }

  waiting(name: string): number {
    return this.#names.get(name)?.waiting.length ?? 0;
  }

  async run<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const flight = this.#names.get(name) ?? { count: 0, waiting: [] };
    this.#names.set(name, flight);
    if (flight.count < this.#most) flight.count += 1;
    else await new Promise<void>((resolve) => flight.waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = flight.waiting.shift();
      if (next) next();
      else if (--flight.count === 0) this.#names.delete(name);
    }
  }
}
