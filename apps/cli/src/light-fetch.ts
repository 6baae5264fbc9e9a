import { once } from 'node:events';
import { type IncomingMessage, request as httpRequest } from 'node:http';
import { Readable } from 'node:stream';
import type { Fetch, FetchReply } from '@tickwright/client';

/** The client's `fetch` on `node:http`. The global one takes longer to load than the rest of a command takes to run. */
export const lightFetch: Fetch = async (url, { method, headers, body, signal }) => {
  const request = /^https:/i.test(url) ? (await import('node:https')).request : httpRequest;
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const outgoing = request(url, { method, headers }, (incoming) => resolve(replyOf((response = incoming))));
    // The `signal` option would report an abort without its reason, which tells a timeout from a cut.
    signal.addEventListener('abort', () => (response ?? outgoing).destroy(signal.reason as Error));
    outgoing.on('error', reject).end(body);
  });
};

function replyOf(response: IncomingMessage): FetchReply {
  const { statusCode: status = 0 } = response;
  let body: FetchReply['body'] | undefined;
  return {
    status,
    ok: status >= 200 && status < 300,
    headers: { get: (name) => response.headers[name.toLowerCase()]?.toString() ?? null },
    get body() {
      return (body ??= Readable.toWeb(response) as FetchReply['body']);
    },
    async text() {
      let text = '';
      response.setEncoding('utf8').on('data', (part: string) => (text += part));
      await once(response, 'end');
      return text;
    },
  };
}
