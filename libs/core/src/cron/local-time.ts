import { MINUTE, toInstant } from '../input/time.ts';
import { clock } from './describe.ts';
import { readAs } from './gate.ts';
import { readZone } from './zone.ts';

/** The instant of a local time such as `2030-01-31T07:00:00`, by the rule for skipped and repeated hours. */
export function instantOfLocal(local: string, timezone: string): number {
  return readAs('timezone', readZone, timezone).instantOf(Date.parse(`${local}Z`));
}

/** RFC 3339 local time, to the second: `2030-01-31T07:00:00+09:00`. */
export function formatLocal(millis: number, timezone: string): string {
  // The format has no room for the seconds in some historical offsets.
  const minutes = Math.round(readAs('timezone', readZone, timezone).offsetAt(millis) / MINUTE);
  const size = Math.abs(minutes);
  const offset = `${minutes < 0 ? '-' : '+'}${clock(Math.floor(size / 60), size % 60)}`;
  return toInstant(millis + minutes * MINUTE).replace(/\.\d+Z$/, offset);
}
