import { once } from 'node:events';
import { type IncomingMessage, type ServerResponse, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Alert } from '@tickwright/core';
import { Webhook } from 'standardwebhooks';
import { cleanUpLater } from './cleanup.ts';
import { eventually } from './eventually.ts';

/** Serves on a free loopback port until the test ends, and gives its origin. */
export async function serveLocally(
  answer: (request: IncomingMessage, response: ServerResponse, body: string) => unknown,
) {
  const server = createServer((request, response) => {
    text(request).then(
      (body) => answer(request, response, body),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUpLater(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** An alert URL that checks each signature. It accepts every message until the test replaces `answer`. */
export async function startAlertReceiver() {
  const secret = `whsec_${Buffer.from('the secret of the alerts').toString('base64')}`;
  const messages: (Alert & { id: string; path: string })[] = [];
  const origin = await serveLocally(({ headers, url }, response, body) => {
    const alert = new Webhook(secret).verify(body, headers as Record<string, string>) as Alert;
    messages.push({ ...alert, id: headers['webhook-id'] as string, path: url! });
    receiver.answer(response);
  });
  const url = `${origin}/secret-path`;
  const receiver = {
    messages,
    answer: (response: ServerResponse): unknown => response.end(),
    options: { alerts: { url, secret } },
    env: { TICKWRIGHT_ALERT_URL: url, TICKWRIGHT_ALERT_SECRET: secret },
    received: (count = 1) => eventually(() => messages.length >= count && messages[count - 1]!),
  };
  return receiver;
}
