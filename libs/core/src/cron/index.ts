export type { Cron } from './cron.ts';
export { describeCron } from './describe.ts';
export { parseCron, parseTimetable, splitTimetable } from './gate.ts';
export { formatLocal, namesSkippedTime, withLocalOffset } from './local-time.ts';
