import { type JsonObject, isJsonObject } from '../input/json.ts';
import { resolveSchedule } from './resolve-schedule.ts';
import { ticksOf } from './schedule.ts';
import type { TaskContent, TaskDefaults, TaskPatch } from './task-schema.ts';

/** The fields whose own fields are changed one by one. A routine is a list, and is replaced whole. */
const NESTED = ['schedule', 'retention'];

/** Lays `changes` over a task's fields. An undefined field is not named, and a null one stays null. */
export function overlayTaskFields(base: JsonObject, changes: JsonObject): JsonObject {
  const fields = { ...base, ...namedIn(changes) };
  for (const name of NESTED) {
    const [kept, given] = [base[name], changes[name]];
    if (isJsonObject(kept) && isJsonObject(given) && !changesKind(kept, given))
      fields[name] = { ...kept, ...namedIn(given) };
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

/** A one-off and a recurring schedule have no field in common. */
function changesKind(kept: JsonObject, given: JsonObject): boolean {
  const has = (schedule: JsonObject, field: string): boolean => typeof schedule[field] === 'string';
  return (has(kept, 'cron') && has(given, 'at')) || (has(kept, 'at') && has(given, 'cron'));
}

function namedIn(fields: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

function withoutCleared(fields: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(namedIn(fields)).filter(([, value]) => value !== null));
}

/**
 * The task after an update, and those of the runtime's defaults that apply to it. A default fills only what the update
 * cleared or brought in, so one that a deploy has added since does not change a field that the update did not name.
 */
export function applyTaskPatch(
  stored: TaskContent & { since: number },
  patch: TaskPatch,
  defaults: TaskDefaults = {},
): { content: TaskContent; defaults: TaskDefaults } {
  const fields = overlayTaskFields(stored, patch);
  const schedule = { ...(fields.schedule as JsonObject) };
  const retention = isJsonObject(fields.retention) ? withoutCleared(fields.retention) : {};
  if (Object.keys(retention).length > 0) fields.retention = retention;
  else if (patch.retention) fields.retention = null;

  const isNewCron = typeof patch.schedule?.cron === 'string';
  if (isNewCron && patch.schedule?.jitter === undefined && hasDefaultJitter(stored, defaults))
    schedule.jitter = null;
  const becomesRecurring = isNewCron && !ticksOf(stored.schedule).repeats;
  const applies = (name: string): boolean =>
    name === 'timezone' || name === 'jitter'
      ? becomesRecurring || schedule[name] === null
      : fields[name] === null;
  return {
    content: withoutCleared({ ...fields, schedule: withoutCleared(schedule) }) as TaskContent,
    defaults: Object.fromEntries(Object.entries(defaults).filter(([name]) => applies(name))),
  };
}

/** A default jitter was fitted to the old cron's gaps, so it is fitted again to a new one's. */
function hasDefaultJitter(
  { schedule, since }: TaskContent & { since: number },
  defaults: TaskDefaults,
): boolean {
  const { jitter, cron, timezone, startAt } = schedule;
  if (jitter === undefined) return false;
  const byDefault = resolveSchedule({ cron, timezone, startAt }, defaults, since);
  return ticksOf(byDefault).jitter === jitter;
}
