import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { METRICS_TYPE, type Worker, metricsBeforeStart } from '@tickwright/engine';

export interface ProbeAddress {
  host: string;
  port: number;
}

interface Probes {
  url: string;
  close(): void;
}

type Answer = [code: number, type: string, body: string];

const status = (code: number, text: string): Answer => [
  code,
  'application/json',
  JSON.stringify({ status: text }),
];

/** `worker` gives undefined until the worker has reached Redis and started. */
export async function serveProbes(
  { host, port }: ProbeAddress,
  worker: () => Worker | undefined,
): Promise<Probes> {
  const answer = async (path: string | undefined): Promise<Answer> => {
    const started = worker();
    if (path === '/livez') return status(200, 'ok');
    if (path === '/readyz') return started?.isReady() ? status(200, 'ok') : status(503, 'not ready');
    if (path !== '/metrics') return status(404, 'not found');
    return [200, METRICS_TYPE, await (started?.metrics() ?? metricsBeforeStart())];
  };
  const server = createServer((request, response) => {
    void answer(request.url?.split('?')[0])
      .catch(() => status(500, 'failed'))
      .then(([code, type, body]) => response.writeHead(code, { 'content-type': type }).end(body));
  });
  await once(server.listen(port, host), 'listening');
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
