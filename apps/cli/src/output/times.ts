import { DAY, HOUR, MINUTE, SECOND, formatDuration, toInstant } from '@tickwright/core';

/** `2030-01-31 07:00:00` in the machine's zone. */
export function localTime(instant: string): string {
  const date = new Date(instant);
  return toInstant(date.getTime() - date.getTimezoneOffset() * MINUTE)
    .slice(0, 19)
    .replace('T', ' ');
}

/** The two largest units: `in 3h5m`, `2d4h ago`. */
export function relativeTime(instant: string, now = Date.now()): string {
  const distance = Date.parse(instant) - now;
  const size = Math.abs(distance);
  if (size < SECOND) return 'now';
  const unit = size >= DAY ? HOUR : size >= HOUR ? MINUTE : SECOND;
  const text = formatDuration(Math.round(size / unit) * unit);
  return distance > 0 ? `in ${text}` : `${text} ago`;
}

export function when(instant: string | null | undefined): string | undefined {
  return instant ? `${localTime(instant)} (${relativeTime(instant)})` : undefined;
}

export function took(span: { startedAt: string | null; completedAt: string | null }): string | undefined {
  const { startedAt, completedAt } = span;
  return startedAt && completedAt
    ? formatDuration(Date.parse(completedAt) - Date.parse(startedAt))
    : undefined;
}
