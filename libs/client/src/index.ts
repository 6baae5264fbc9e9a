export { createClient } from './client.ts';
export type { ClientOptions } from './options.ts';
