import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';

export interface ProbeAddress {
  host: string;
  port: number;
}

interface Probes {
  url: string;
  close(): void;
}

export async function serveProbes({ host, port }: ProbeAddress, isReady: () => boolean): Promise<Probes> {
  const answer = (path: string | undefined): [code: number, status: string] => {
    if (path === '/livez') return [200, 'ok'];
    if (path === '/readyz') return isReady() ? [200, 'ok'] : [503, 'not ready'];
    return [404, 'not found'];
  };
  const server = createServer((request, response) => {
    const [code, status] = answer(request.url?.split('?')[0]);
    response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify({ status }));
  });
  await once(server.listen(port, host), 'listening');
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
