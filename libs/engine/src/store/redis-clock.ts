/** Redis's time, as the last reply told it. Times of this process are those of `performance.now()`. */
export class RedisClock {
  #told = Date.now();
  #heardAt = performance.now();
  #skew = 0;

  /** Redis read `told` from its clock at some moment since `askedAt`. */
  hear(told: number, askedAt: number): void {
    this.#told = told;
    this.#heardAt = performance.now();
    const latest = Date.now();
    const earliest = latest - Math.ceil(this.#heardAt - askedAt);
    this.#skew = Math.min(Math.max(told, earliest), latest) - told;
  }

  get age(): number {
    return performance.now() - this.#heardAt;
  }

  /** It errs early, so nothing that it calls due is still to come. */
  now(): number {
    return Math.floor(this.#told + this.age);
  }

  /** This host's clock minus Redis's, as far as a slow reply cannot explain it. */
  get skew(): number {
    return this.#skew;
  }
}
