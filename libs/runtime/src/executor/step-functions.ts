// Tells a call that is made inside the function of a `ctx.step` from one that is made beside it.
// AsyncLocalStorage would know for sure, but on Node 20 it slows every promise in the process. V8's stack traces also
// name the async functions that await the running code, and cost nothing until one is taken.

/** The functions of the `ctx.step` calls of one entry into a durable tool. */
export class StepFunctions {
  #running = 0;

  /** Its frame is what `hasCaller` looks for, so it must await the function itself. */
  async runFunctionOfStep(run: () => unknown): Promise<unknown> {
    this.#running += 1;
    try {
      return await run();
    } finally {
      this.#running -= 1;
    }
  }

  /** Whether one of them has called the running code, or awaits it. A callback of a timer or a stream leaves no such trace. */
  hasCaller(): boolean {
    return (
      this.#running > 0 && callSites().some((site) => site.getFunctionName() === this.runFunctionOfStep.name)
    );
  }
}

/** The whole stack, whatever limit and format the program has set. */
function callSites(): NodeJS.CallSite[] {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is only put back.
  const { stackTraceLimit, prepareStackTrace } = Error;
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (_error, sites) => sites;
  try {
    return new Error().stack as unknown as NodeJS.CallSite[];
  } finally {
    Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  }
}
