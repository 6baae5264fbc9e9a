export type { Cron } from './cron.ts';
export { describeCron } from './describe.ts';
export { parseCron, parseTimetable } from './gate.ts';
export { type CronPreview, cronPreviewSchema } from './preview-schema.ts';
export { formatLocal, previewCron } from './preview.ts';
