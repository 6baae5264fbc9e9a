import { HOUR, MINUTE, SECOND, formatDuration, toMillis } from '../input/time.ts';
import type { Envelope } from './envelope-schema.ts';
import type { RewakeTrigger } from './rewake-spec.ts';

const HEADINGS = ['ID', 'HOOK', 'RUNTIME', 'TRIGGER', 'ATTEMPT', 'AGE', 'REASON'];

function isoDuration(millis: number): string {
  const parts = [
    [Math.floor(millis / HOUR), 'H'],
    [Math.floor((millis % HOUR) / MINUTE), 'M'],
    [(millis % MINUTE) / SECOND, 'S'],
  ] as const;
  return `PT${parts.map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : '')).join('') || '0S'}`;
}

export function describeTrigger(trigger: RewakeTrigger): string {
  if ('delay' in trigger) return `delay ${isoDuration(toMillis(trigger.delay))}`;
  if ('event' in trigger) return `event ${trigger.event.type}:${trigger.event.key}`;
  return `cron '${trigger.cron}' (${trigger.zone ?? 'UTC'})`;
}

function cellsOf(envelope: Envelope, now: number): string[] {
  const { id, hookId, runtime, trigger, attempt, maxAttempts, firstScheduledAt, reason } = envelope;
  const seconds = Math.max(0, Math.floor((now - Date.parse(firstScheduledAt)) / SECOND));
  const age = formatDuration(seconds * SECOND);
  const cells = [id, hookId, runtime, describeTrigger(trigger), `${attempt}/${maxAttempts}`, age, reason];
  // A reason is anyone's text: it must not start a row of its own or steer a terminal.
  return cells.map((cell) => cell.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, ' '));
}

/** The pending list as a table in plain text, for a host's `/rewakes` command. */
export function formatPendingRewakes(envelopes: readonly Envelope[], now: number | Date): string {
  if (envelopes.length === 0) return 'No pending rewakes.';
  const rows = [HEADINGS, ...envelopes.map((envelope) => cellsOf(envelope, Number(now)))];
  const widths = HEADINGS.map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const lineOf = (row: string[]): string =>
    row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return rows.map((row) => lineOf(row).trimEnd()).join('\n');
}
