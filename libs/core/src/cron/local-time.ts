import { MINUTE, toInstant } from '../input/time.ts';
import { clock } from './describe.ts';
import { readAs } from './gate.ts';
import { type Zone, readZone } from './zone.ts';

const OFFSET = /[+-]\d\d:\d\d$/;

/** The instant of a local time such as `2030-01-31T07:00:00`, by the rule for skipped and repeated hours. */
export function instantOfLocal(local: string, timezone: string): number {
  return readAs('timezone', readZone, timezone).instantOf(Date.parse(`${local}Z`));
}

/** That instant as text. A skipped time gets the offset from before the change, so it still says which time was meant. */
export function withLocalOffset(local: string, timezone: string): string {
  const instant = instantOfLocal(local, timezone);
  return formatWithOffset(instant, Date.parse(`${local}Z`) - instant);
}

/** The wall time of an instant that `withLocalOffset` wrote for a skipped time. `Z` says nothing of local time. */
export function skippedWallOf(instant: string, zone: Zone): number | undefined {
  if (!OFFSET.test(instant)) return undefined;
  const wall = Date.parse(instant.replace(OFFSET, 'Z'));
  return zone.skips(wall) && zone.instantOf(wall) === Date.parse(instant) ? wall : undefined;
}

export function namesSkippedTime(instant: string, timezone: string): boolean {
  return skippedWallOf(instant, readAs('timezone', readZone, timezone)) !== undefined;
}

/** RFC 3339 local time, to the second: `2030-01-31T07:00:00+09:00`. */
export function formatLocal(millis: number, timezone: string): string {
  return formatWithOffset(millis, readAs('timezone', readZone, timezone).offsetAt(millis));
}

function formatWithOffset(millis: number, offsetMillis: number): string {
  // The format has no room for the seconds in some historical offsets.
  const minutes = Math.round(offsetMillis / MINUTE);
  const size = Math.abs(minutes);
  const offset = `${minutes < 0 ? '-' : '+'}${clock(Math.floor(size / 60), size % 60)}`;
  return toInstant(millis + minutes * MINUTE).replace(/\.\d+Z$/, offset);
}
