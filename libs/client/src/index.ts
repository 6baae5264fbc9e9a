export { createClient } from './client.ts';
export type { ClientOptions } from './options.ts';
export { backOff } from './retry.ts';
