import { appendFileSync } from 'node:fs';

const EXAMPLE = new URL('../../../../examples/refunds/tickwright.config.ts', import.meta.url);
const { default: example } = await import(EXAMPLE.href);
const [runtime] = example.runtimes;
const { refund } = runtime.tools;

/** The example's refund, noted in a file first. A worker hangs in the orders that `HANG_IN` names. */
function run(input, context) {
  const call = { id: input.id, key: context.idempotencyKey, runId: context.runId };
  appendFileSync(process.env.JOURNAL, `${JSON.stringify(call)}\n`);
  return process.env.HANG_IN?.split(',').includes(input.id)
    ? new Promise(() => {})
    : refund.run(input, context);
}

export default { runtimes: [{ ...runtime, tools: { ...runtime.tools, refund: { ...refund, run } } }] };
