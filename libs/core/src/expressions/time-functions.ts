import type { Environment } from '@marcbachmann/cel-js';
import { dayOf, readZone } from '../cron/zone.ts';
import { HOUR, MINUTE, SECOND, abbreviationFault } from '../input/time.ts';
import { ExpressionError } from './budget.ts';
import type { Overloads } from './conversions.ts';
import { formatWallClock } from './format-time.ts';
import {
  Duration,
  HOUR_NANOS,
  MILLISECOND_NANOS,
  MINUTE_NANOS,
  SECOND_NANOS,
  Timestamp,
  parseDuration,
  parseTimestamp,
} from './time-values.ts';

const OFFSET = /^([+-]?)([01]\d|2[0-3]):([0-5]\d)$/;

/** The offset from UTC at each instant, for an IANA name or a fixed offset such as `-02:30`. */
export function offsetsOf(zone: string): (instant: number) => number {
  const [, sign, hours, minutes] = OFFSET.exec(zone) ?? [];
  if (hours !== undefined)
    return () => (sign === '-' ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
  const fault = abbreviationFault(zone);
  if (fault) throw new ExpressionError(fault);
  const named = readZone(zone);
  return (instant) => named.offsetAt(instant);
}

function millisOf(time: Timestamp): number {
  return Number(time.epochSeconds) * SECOND + Number(time.nanosOfSecond / MILLISECOND_NANOS);
}

/** A date whose UTC fields are what a clock in the zone shows, so that the host's own zone plays no part. */
function wallClock(time: Timestamp, zone = '+00:00'): Date {
  const instant = millisOf(time);
  return new Date(instant + offsetsOf(zone)(instant));
}

export const CLOCK_FIELDS: Record<string, (wall: Date) => number> = {
  getFullYear: (wall) => wall.getUTCFullYear(),
  getMonth: (wall) => wall.getUTCMonth(),
  getDate: (wall) => wall.getUTCDate(),
  getDayOfMonth: (wall) => wall.getUTCDate() - 1,
  getDayOfWeek: (wall) => wall.getUTCDay(),
  getDayOfYear: (wall) => dayOf(wall.getTime()) - dayOf(new Date(wall).setUTCMonth(0, 1)),
  getHours: (wall) => wall.getUTCHours(),
  getMinutes: (wall) => wall.getUTCMinutes(),
  getSeconds: (wall) => wall.getUTCSeconds(),
  getMilliseconds: (wall) => wall.getUTCMilliseconds(),
};

function clockFieldOverloads(): Overloads {
  const overloads: Overloads = {};
  for (const [name, read] of Object.entries(CLOCK_FIELDS)) {
    const get = (time: Timestamp, zone?: string): bigint => BigInt(read(wallClock(time, zone)));
    overloads[`timestamp.${name}(): int`] = get;
    overloads[`timestamp.${name}(string): int`] = get;
  }
  return overloads;
}

/** It takes an instant as text too, which is how `run.tick` and tools' outputs have it. */
function formatTime(given: Timestamp | string, pattern: string, zone?: string): string {
  const time = typeof given === 'string' ? parseTimestamp(given) : given;
  const wall = wallClock(time, zone);
  return formatWallClock(wall, wall.getTime() - millisOf(time), pattern);
}

export const TIME_FUNCTIONS: Overloads = {
  'format(timestamp, string): string': formatTime,
  'format(timestamp, string, string): string': formatTime,
  'format(string, string): string': formatTime,
  'format(string, string, string): string': formatTime,
  'timestamp(string): timestamp': parseTimestamp,
  'timestamp(int): timestamp': (seconds: bigint) => new Timestamp(seconds * SECOND_NANOS),
  'timestamp(timestamp): timestamp': (time: Timestamp) => time,
  'duration(string): duration': parseDuration,
  'duration(duration): duration': (duration: Duration) => duration,
  'duration.getHours(): int': ({ nanos }: Duration) => nanos / HOUR_NANOS,
  'duration.getMinutes(): int': ({ nanos }: Duration) => nanos / MINUTE_NANOS,
  'duration.getSeconds(): int': ({ nanos }: Duration) => nanos / SECOND_NANOS,
  'duration.getMilliseconds(): int': ({ nanos }: Duration) => nanos / MILLISECOND_NANOS,
  ...clockFieldOverloads(),
};

type Time = Timestamp | Duration;

const COMPARISONS: Record<string, (left: Time, right: Time) => boolean> = {
  '==': (left, right) => left.nanos === right.nanos,
  '<': (left, right) => left.nanos < right.nanos,
  '<=': (left, right) => left.nanos <= right.nanos,
  '>': (left, right) => left.nanos > right.nanos,
  '>=': (left, right) => left.nanos >= right.nanos,
};

const ARITHMETIC: Record<string, (left: Time, right: Time) => Time> = {
  'timestamp + duration: timestamp': (left, right) => new Timestamp(left.nanos + right.nanos),
  'duration + timestamp: timestamp': (left, right) => new Timestamp(left.nanos + right.nanos),
  'timestamp - duration: timestamp': (left, right) => new Timestamp(left.nanos - right.nanos),
  'timestamp - timestamp: duration': (left, right) => new Duration(left.nanos - right.nanos),
  'duration + duration: duration': (left, right) => new Duration(left.nanos + right.nanos),
  'duration - duration: duration': (left, right) => new Duration(left.nanos - right.nanos),
};

export function registerTimeTypes(environment: Environment): void {
  for (const [type, ctor] of Object.entries({ timestamp: Timestamp, duration: Duration })) {
    environment.registerType(type, { ctor, fields: {} });
    for (const [operator, compare] of Object.entries(COMPARISONS))
      environment.registerOperator(`${type} ${operator} ${type}`, compare);
  }
  for (const [signature, apply] of Object.entries(ARITHMETIC)) environment.registerOperator(signature, apply);
}
