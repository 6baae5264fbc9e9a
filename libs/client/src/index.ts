export { createClient } from './client.ts';
export type { ClientOptions, Fetch, FetchReply } from './options.ts';
export { backOff } from './retry.ts';
export { type MaintenanceJobs, type MaintenanceOptions, createMaintenanceJobs } from './maintenance-jobs.ts';
