/** Ends a caller's calls in progress. It is cheaper than a signal, which matters when thousands start together. */
export class Stopper {
  reason: Error | undefined;
  /** The way to abort each call in progress. */
  readonly calls = new Set<(reason: Error) => void>();

  stop(reason: Error): void {
    this.reason ??= reason;
    for (const abort of this.calls) abort(this.reason);
  }
}
