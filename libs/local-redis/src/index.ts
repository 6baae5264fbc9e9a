export { type LaunchOptions, type LocalRedis, launchRedis } from './launch.ts';
export { findFreePort, isPortFree } from './ports.ts';
