// Bare BullMQ with an empty handler. It stores its figures once it has completed `count` jobs.
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';

const count = Number(process.argv[2]);
const connection = new Redis(process.env.REDIS_URL, { maxRetriesPerRequest: null });
const worker = new Worker('baseline', async () => {}, { connection, concurrency: 100 });

const lateness = [];
worker.on('completed', (job) => {
  lateness.push(job.processedOn - (job.opts.prevMillis ?? job.data.due));
  if (lateness.length === count)
    void connection.set('result', JSON.stringify({ finishedAt: Date.now(), lateness }));
});
await worker.waitUntilReady();
console.log(JSON.stringify({ msg: 'baseline ready' }));
