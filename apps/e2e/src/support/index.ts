export * from './cleanup.ts';
export * from './eventually.ts';
export * from './local-server.ts';
export * from './processes.ts';
export * from './proxy.ts';
export * from './read-all.ts';
export * from './redis.ts';
export * from './world.ts';
