export { loadConfig } from './load-config.ts';
export { runWorker } from './run-worker.ts';
