import { expect, test } from 'vitest';
import { createWorld, eventually } from '../support/index.ts';
import { catalogue, everything, serve, startToolWorker } from '../tools/rig.ts';

const rateLimit = { max: 1, per: '1d' };

async function runUntilLimited(world, routine) {
  const { id } = await world.engine.tasks.run((await world.register(routine)).id);
  return eventually(async () => {
    const run = await world.engine.runs.get(id);
    return run.reason === 'tool_limit' && run;
  });
}

test('http.request keeps to the limit in its options', async () => {
  const world = createWorld();
  const { host, url } = await serve((_, response) => response.end());
  await startToolWorker(world, { http: { allowHosts: [host], rateLimit } });
  const request = { tool: 'http.request', params: { url } };
  expect((await runUntilLimited(world, [request, request])).completedSteps).toBe(1);
});

test("an MCP server's tools share its limit, until a deploy removes it", async () => {
  const world = createWorld();
  const old = await startToolWorker(world, { mcpServers: { all: { ...everything, rateLimit } } });
  await eventually(async () => (await catalogue(world)).names.includes('all.echo'));
  const run = await runUntilLimited(world, [
    { tool: 'all.echo', params: { message: 'hi' } },
    { tool: 'all.get-sum', params: { a: 1, b: 2 } },
  ]);
  expect(run.completedSteps).toBe(1);

  await old.close();
  await startToolWorker(world, { mcpServers: { all: everything } });
  expect((await world.ended(run)).status).toBe('SUCCESS');
});
