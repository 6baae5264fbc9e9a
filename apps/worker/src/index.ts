export { loadConfig } from './load-config.ts';
export { runWorker } from './run-worker.ts';
export { createHookRunner, startWorker } from './with-plugins.ts';
