import { createHmac, randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';

const SECRET = 'a-secret-for-this-example-only';

/** Delivers a push to a pull request as GitHub would. A redelivery has the same id. */
export function push(url, { number, sha, action = 'synchronize', id = randomUUID() }) {
  const body = JSON.stringify({
    action,
    number,
    pull_request: { head: { sha } },
    repository: { full_name: 'acme/shop' },
  });
  const headers = {
    'content-type': 'application/json',
    'x-github-event': 'pull_request',
    'x-github-delivery': id,
    'x-hub-signature-256': `sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`,
  };
  return fetch(`${url}/webhooks/github`, { method: 'POST', headers, body });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const url = process.env.TICKWRIGHT_URL ?? 'http://127.0.0.1:7420';
  for (const sha of ['a1', 'b2', 'c3']) console.log(await (await push(url, { number: 7, sha })).text());
}
