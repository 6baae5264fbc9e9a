import { HOUR, MINUTE } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';

// A hash for each minute and each hour, which expire, and one for all time. Their fields are a count for each status,
// `takeovers`, and for scheduled runs `started`, `lateSum` and `lateMax` in milliseconds. The one for all time also
// has `late<N>`, the starts that were less than 2^N ms late.

export const COUNT_SPANS = { hour: { size: MINUTE, kept: 60 }, day: { size: HOUR, kept: 24 } };

export function countRuns({ runCounts }: Change, field: string, amount: number): void {
  runCounts.set(field, (runCounts.get(field) ?? 0) + amount);
}

export function countStart(change: Change, due: number): void {
  const lateness = Math.max(0, change.now - due);
  countRuns(change, 'started', 1);
  countRuns(change, 'lateSum', lateness);
  countRuns(change, `late${Math.ceil(Math.log2(lateness + 1))}`, 1);
  change.runCounts.set('lateMax', Math.max(lateness, change.runCounts.get('lateMax') ?? 0));
}

function spanAt(
  { keys }: Change,
  { size, kept }: typeof COUNT_SPANS.hour,
  time: number,
): { key: string; expiresAt: number } {
  const number = Math.floor(time / size);
  return { key: `${keys.runCounts}${size}:${number}`, expiresAt: (number + kept) * size };
}

/** A commit adds up in memory and writes once, so a storm pays for each commit and not for each run. */
export function writeRunCounts(change: Change): void {
  const { keys, runCounts, now } = change;
  if (runCounts.size === 0) return;
  for (const [field, amount] of runCounts)
    if (field !== 'lateMax') change.send('HINCRBY', `${keys.runCounts}total`, field, String(amount));
  for (const span of Object.values(COUNT_SPANS)) {
    const { key, expiresAt } = spanAt(change, span, now);
    for (const [field, amount] of runCounts)
      if (!/^late\d/.test(field))
        change.send(field === 'lateMax' ? 'HMAX' : 'HINCRBY', key, field, String(amount));
    change.send('PEXPIREAT', key, String(expiresAt));
  }
}

/** For a run that is opened again, and will be counted at its next end. The totals feed counters, which never fall. */
export function uncountEnd(change: Change, status: string, endedAt: number): void {
  for (const span of Object.values(COUNT_SPANS)) {
    const { key, expiresAt } = spanAt(change, span, endedAt);
    if (expiresAt <= change.now) continue;
    change.send('HINCRBY', key, status, '-1');
    change.send('PEXPIREAT', key, String(expiresAt));
  }
}

/** The counts of the nth span of this size since the epoch, or with no span those of all time. */
export function loadRunCounts(reader: Reader, span?: { size: number; number: number }): Map<string, string> {
  return reader.fields(reader.keys.runCounts + (span ? `${span.size}:${span.number}` : 'total'));
}
