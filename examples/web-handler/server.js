import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { TickwrightError, createClient } from 'tickwright/client';

// A real server takes the user from its session.
const alice = createClient().as('user:alice');

async function summarize(request) {
  const { id } = await alice.runs.start(
    { runtime: 'agent:writer', tool: 'summarize', input: { text: await text(request) } },
    { idempotencyKey: request.headers['idempotency-key'] },
  );
  const { status, output, error, completedAt } = await alice.runs.wait(id, { timeout: '1m' });
  if (status === 'SUCCESS') return [200, { id, ...output }];
  return [completedAt ? 502 : 202, { id, status, error }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await summarize(request).catch((error) => [
    error instanceof TickwrightError ? error.status : 500,
    { error: error.message },
  ]);
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
});
server.listen(process.env.PORT ?? 3000, '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
