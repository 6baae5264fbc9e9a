export { createClient } from './client.ts';
export type { ClientOptions } from './options.ts';
export { backOff } from './retry.ts';
export { type MaintenanceJobs, type MaintenanceOptions, createMaintenanceJobs } from './maintenance-jobs.ts';
