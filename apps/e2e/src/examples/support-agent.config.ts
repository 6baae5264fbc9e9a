import { APICallError } from 'ai';

const load = (file) => import(new URL(`../../../../examples/support-agent/${file}`, import.meta.url).href);
const { RetryAfterError } = await load('../../dist/index.js');
const [runtime] = (await load('tickwright.config.ts')).default.runtimes;
const { mockPlainModel, mockSdkModel } = await load('mock-models.ts');
const { plainAgent } = await load('plain-agent.ts');
const { sdkAgent } = await load('sdk-agent.ts');
const { shopTools } = await load('shop.ts');

/** Each call of a model or a tool first goes to the test's server, which counts it and may hold, refuse or drop it. */
const report = (agent, call) =>
  fetch(process.env.OUTSIDE, { method: 'POST', body: JSON.stringify({ agent, call, pid: process.pid }) });

const thinking = (agent, refusal) => async (turn) => {
  const { ok, headers } = await report(agent, `think ${turn}`);
  if (!ok) throw refusal(Object.fromEntries(headers));
};
const sdkRefusal = (responseHeaders) =>
  new APICallError({
    message: 'rate limited',
    url: '',
    requestBodyValues: {},
    statusCode: 429,
    responseHeaders,
  });
const plainRefusal = (headers) => new RetryAfterError('rate limited', `${headers['retry-after']}s`);

const reporting = Object.entries(shopTools).map(([name, tool]) => {
  const run = (input, ctx) => report(ctx.discriminator, name).then(() => tool.run(input, ctx));
  return [name, { ...tool, run }];
});

const tools = {
  ...runtime.tools,
  ...Object.fromEntries(reporting),
  agent: sdkAgent(mockSdkModel(thinking('agent', sdkRefusal))),
  plain_agent: plainAgent(mockPlainModel(thinking('plain_agent', plainRefusal))),
};

export default { runtimes: [{ ...runtime, tools }] };
