import { fieldError } from '../errors.ts';
import { Cron } from './cron.ts';
import { readExpression } from './expression.ts';
import { Memo } from './memo.ts';
import { Refusal } from './refusal.ts';
import { readZone } from './zone.ts';

const FIELD_NAMES = { cron: 'cron', timezone: 'timezone' };

const parsed = new Memo<string, Cron>(20_000);

/** The one gate for expressions and zones. `at` holds the field names that a problem shows. */
export function parseCron(cron: string, timezone = 'UTC', at = FIELD_NAMES): Cron {
  // The length keeps two different pairs from sharing a key.
  return parsed.get(
    `${cron.length} ${cron}${timezone}`,
    () => new Cron(readAs(at.cron, readExpression, cron), readAs(at.timezone, readZone, timezone)),
  );
}

export function splitTimetable(timetable: string): { cron: string; timezone: string } {
  const split = timetable.lastIndexOf(' ');
  return { cron: timetable.slice(0, split), timezone: timetable.slice(split + 1) };
}

/** Reads `Cron.timetable` back. */
export function parseTimetable(timetable: string): Cron {
  const { cron, timezone } = splitTimetable(timetable);
  return parseCron(cron, timezone);
}

/** Runs a reader, and turns its refusal into a problem with that field. */
export function readAs<Result>(field: string, read: (text: string) => Result, text: string): Result {
  try {
    return read(text);
  } catch (error) {
    throw error instanceof Refusal ? fieldError('invalid_cron', field, error.message) : error;
  }
}
