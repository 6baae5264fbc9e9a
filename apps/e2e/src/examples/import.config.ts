import { appendFileSync } from 'node:fs';

const EXAMPLE = new URL('../../../../examples/import/tickwright.config.ts', import.meta.url);
const { default: example } = await import(EXAMPLE.href);
const [runtime] = example.runtimes;

/** The example's tool, noted in a file first. A worker hangs in the line that `HANG_IN` names. */
function noted(name) {
  const tool = runtime.tools[name];
  function run(input, context) {
    appendFileSync(process.env.JOURNAL, `${JSON.stringify({ name, ...input, runId: context.runId })}\n`);
    const hangs = name === 'upsert' && process.env.HANG_IN === String(input.line);
    return hangs ? new Promise(() => {}) : tool.run(input, context);
  }
  return { ...tool, run };
}

export default {
  runtimes: [{ ...runtime, tools: { ...runtime.tools, upsert: noted('upsert'), tell: noted('tell') } }],
};
