// Closes a worker when its standard input ends. Nothing may keep the process alive after that.
import { text } from 'node:stream/consumers';

const { startWorker } = await import(new URL('../../../../dist/index.js', import.meta.url).href);

const worker = await startWorker({
  redis: process.env.REDIS_URL,
  settings: { lease: '3s', shutdownGrace: '100ms' },
  config: { runtimes: [{ id: 'agent:test' }] },
});
process.stderr.write('started');
await text(process.stdin);
await worker.close();
