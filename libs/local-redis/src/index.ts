export { type LaunchOptions, type LocalRedis, launchRedis } from './launch.ts';
export { findFreePort, isPortFree } from './ports.ts';
export { startServer } from './server-process.ts';
