import { type JsonObject, isJsonObject } from '../input/json.ts';
import { RECURRENCE_FIELDS } from './task-schema.ts';

// Apart from task-patch.ts, so that the command line loads no parser of schedules to merge its flags.

/** The fields whose own fields are changed one by one. A routine is a list, and is replaced whole. */
const NESTED = ['schedule', 'retention'];

/** Lays `changes` over a task's fields. An undefined field is not named, and a null one stays null. */
export function overlayTaskFields(base: JsonObject, changes: JsonObject): JsonObject {
  const fields = { ...base, ...namedIn(changes) };
  for (const name of NESTED) {
    const [kept, given] = [base[name], changes[name]];
    if (isJsonObject(kept) && isJsonObject(given))
      fields[name] = { ...(name === 'schedule' ? keptOfSchedule(kept, given) : kept), ...namedIn(given) };
  }
  return fields;
}

/** Sets to null each field of `paths`, such as `description` or `schedule.endAt`. */
export function clearTaskFields(fields: JsonObject, paths: readonly string[]): JsonObject {
  return paths.reduce((cleared, path) => {
    const [name = '', inner] = path.split('.');
    const outer = cleared[name];
    if (inner === undefined || outer === null) return { ...cleared, [name]: null };
    return { ...cleared, [name]: { ...(outer as JsonObject | undefined), [inner]: null } };
  }, fields);
}

export function recurrenceIn(schedule: JsonObject | undefined): string | undefined {
  return RECURRENCE_FIELDS.find((field) => (schedule?.[field] ?? undefined) !== undefined);
}

/** A one-off and a repeating schedule have no field in common, and one way to repeat replaces another. */
function keptOfSchedule(kept: JsonObject, given: JsonObject): JsonObject {
  if (recurrenceIn(given) === undefined)
    return typeof given.at === 'string' && recurrenceIn(kept) ? {} : kept;
  if (typeof kept.at === 'string') return {};
  return namedIn({ ...kept, cron: undefined, every: undefined, rrule: undefined });
}

export function namedIn(fields: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
