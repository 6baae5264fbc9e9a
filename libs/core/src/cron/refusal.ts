/** Why an expression or a zone is refused. The gate turns it into a problem under the caller's field name. */
export class Refusal extends Error {
  /** The same thing said in our dialect. It is only ever offered, never run. */
  readonly rewrite: string | undefined;

  constructor(reason: string, rewrite?: string) {
    super(reason);
    this.rewrite = rewrite;
  }
}
