// A worker of the release that is being recorded. It reports each call to its parent, which kills it.
import { once } from 'node:events';
import { pino } from 'pino';
import { configFor } from './config.js';
import { importBuild, stopAfterFirstPage } from './release.js';

const [{ path, soon, diesInSweep, ...options }] = await once(process, 'message');
process.on('disconnect', () => process.exit());
if (diesInSweep) stopAfterFirstPage(path, 'sweep', () => process.exit());

const library = await importBuild(path);
const config = configFor({ library, soon, isRecording: true, onCall: (call) => process.send({ call }) });
const plugins = [
  async ({ fleet }) => {
    const seat = fleet.seat('mcp:agent:test:news');
    fleet.repeat('listening', () => seat.hold());
    return { close: () => seat.leave() };
  },
];
await library.startWorker({
  ...options,
  config,
  plugins,
  concurrency: 100_000,
  logger: pino({ level: 'silent' }),
});
process.send({ isReady: true });
