/** Redis's time, as the last reply told it. Times of this process are those of `performance.now()`. */
export class RedisClock {
  #told = Date.now();
  #heardAt = performance.now();
  #lead = 0;

  /** Redis read `told` from its clock at some moment since `askedAt`. */
  hear(told: number, askedAt: number): void {
    this.#told = told;
    this.#heardAt = performance.now();
    const latest = Date.now();
    const earliest = latest - Math.ceil(this.#heardAt - askedAt);
    this.#lead = told - Math.min(Math.max(told, earliest), latest);
  }

  get age(): number {
    return performance.now() - this.#heardAt;
  }

  /** It errs early, so nothing that it calls due is still to come. */
  now(): number {
    return Math.floor(this.#told + this.age);
  }

  /** An instant of Redis's on this host's clock. It moves only by a difference that a slow reply cannot explain. */
  toLocal(instant: number): number {
    return instant - this.#lead;
  }
}
