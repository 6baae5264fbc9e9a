import { MINUTE, toInstant } from '../input/time.ts';
import { clock, describeCron } from './describe.ts';
import { parseCron, readAs } from './gate.ts';
import type { CronPreview } from './preview-schema.ts';
import { readZone } from './zone.ts';

export function previewCron(input: {
  cron: string;
  timezone?: string;
  after: number;
  count: number;
}): CronPreview {
  const cron = parseCron(input.cron, input.timezone);
  let fire = input.after;
  const fires = Array.from({ length: input.count }, () => (fire = cron.next(fire)));
  return {
    cron: input.cron,
    timezone: cron.timezone,
    description: describeCron(input.cron),
    fires: fires.map(toInstant),
    localFires: fires.map((each) => formatLocal(each, cron.timezone)),
  };
}

/** RFC 3339 local time, to the second: `2030-01-31T07:00:00+09:00`. */
export function formatLocal(millis: number, timezone: string): string {
  // The format has no room for the seconds in some historical offsets.
  const minutes = Math.round(readAs('timezone', readZone, timezone).offsetAt(millis) / MINUTE);
  const size = Math.abs(minutes);
  const offset = `${minutes < 0 ? '-' : '+'}${clock(Math.floor(size / 60), size % 60)}`;
  return toInstant(millis + minutes * MINUTE).replace(/\.\d+Z$/, offset);
}
