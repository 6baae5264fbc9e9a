/** A full job's runs, so that they move together. One call then holds Redis for a few milliseconds. */
const GROUP_ITEMS = 100;
const GROUP_BYTES = 512 * 1024;

interface Waiter<Result> {
  resolve: (result: Result) => void;
  reject: (error: unknown) => void;
}

/** Sends the items added in one turn of the event loop together. An `Error` among the results fails its item alone. */
export class GroupCommit<Result> {
  readonly #send: (items: string[]) => Promise<(Result | Error)[]>;
  #items: string[] = [];
  #waiters: Waiter<Result>[] = [];
  #bytes = 0;
  #isScheduled = false;

  constructor(send: (items: string[]) => Promise<(Result | Error)[]>) {
    this.#send = send;
  }

  add(item: string): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#items.push(item);
      this.#waiters.push({ resolve, reject });
      this.#bytes += item.length;
      if (this.#items.length >= GROUP_ITEMS || this.#bytes >= GROUP_BYTES) this.#flush();
      else this.#flushAfterThisTurn();
    });
  }

  #flushAfterThisTurn(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      if (this.#items.length > 0) this.#flush();
    });
  }

  #flush(): void {
    const waiters = this.#waiters;
    const sent = this.#send(this.#items);
    this.#items = [];
    this.#waiters = [];
    this.#bytes = 0;
    sent.then(
      (results) => {
        waiters.forEach((waiter, index) => {
          const result = results[index] as Result | Error;
          if (result instanceof Error) waiter.reject(result);
          else waiter.resolve(result);
        });
      },
      (error: unknown) => {
        for (const waiter of waiters) waiter.reject(error);
      },
    );
  }
}
