// The page's backend. It signs nobody in: every visitor is Kim of the support team.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { TickwrightError, createClient } from 'tickwright/client';

const url = process.env.TICKWRIGHT_URL ?? 'http://127.0.0.1:7420';
const backend = createClient({ url });
const owner = 'group:support';
const page = readFileSync(new URL('page.html', import.meta.url));

async function serve({ method, url: path }, response) {
  const [, approvalId] = /^\/approve\/(\w+)$/.exec(path) ?? [];
  if (approvalId) {
    const link = await backend.approvals.link(approvalId, { approver: 'user:kim' });
    return response.writeHead(303, { location: link.url }).end();
  }
  if (method === 'POST' && path === '/key') {
    const rights = { role: 'owner', owner, runtimes: ['agent:support'], readOnly: true, expiresIn: '15m' };
    const { key } = await backend.keys.create(rights);
    return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ url, key }));
  }
  if (method === 'POST' && path === '/run') {
    const { items } = await backend.as(owner).tasks.list({ key: 'support' });
    for (const task of items) await backend.tasks.run(task.id);
    return response.writeHead(204).end();
  }
  if (path !== '/') return response.writeHead(404).end();
  response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(page);
}

const server = createServer((request, response) => {
  serve(request, response).catch((error) => {
    const status = error instanceof TickwrightError ? error.status : 500;
    response.writeHead(status, { 'content-type': 'text/plain' }).end(error.message);
  });
});
server.listen(process.env.PORT ?? 3000, '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
