// Bare BullMQ with an empty handler. It stores its figures once it has completed `count` jobs.
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';

const count = Number(process.argv[2]);
const connection = new Redis(process.env.REDIS_URL, { maxRetriesPerRequest: null });
const lateness = [];
const note = async (job) =>
  void lateness.push(performance.timeOrigin + performance.now() - Number(job.id.split(':').at(-1)));
const worker = new Worker('baseline', process.argv[3] === 'lateness' ? note : async () => {}, {
  connection,
  concurrency: 100,
});

let completed = 0;
worker.on('completed', () => {
  if (++completed === count)
    void connection.set('result', JSON.stringify({ finishedAt: Date.now(), lateness }));
});
await worker.waitUntilReady();
console.log(JSON.stringify({ msg: 'baseline ready' }));
