// Stands in for a help desk's API: `node examples/tickets/help-desk.js`.
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';

export const desk = {
  token: 'example-token',
  tickets: [
    { id: 1, subject: 'The site is down' },
    { id: 2, subject: 'A copy of my invoice' },
  ],
};

export function answer(request, response) {
  if (request.headers.authorization !== `Bearer ${desk.token}`) return response.writeHead(401).end();
  const after = Number(new URL(request.url, 'http://help-desk').searchParams.get('after'));
  const tickets = desk.tickets.filter(({ id }) => id > after);
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ tickets, cursor: tickets.at(-1)?.id ?? after }));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) createServer(answer).listen(7431, '127.0.0.1');
