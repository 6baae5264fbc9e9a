import { type JsonObject, isJsonObject } from '../input/json.ts';
import { resolveSchedule } from './resolve-schedule.ts';
import { ticksOf } from './schedule.ts';
import { namedIn, overlayTaskFields, recurrenceIn } from './task-fields.ts';
import type { TaskContent, TaskDefaults, TaskPatch } from './task-schema.ts';

function withoutCleared(fields: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(namedIn(fields)).filter(([, value]) => value !== null));
}

/**
 * The task after an update, and those of the runtime's defaults that apply to it. A default fills only what the update
 * cleared or brought in, so one that a deploy has added since does not change a field that the update did not name.
 */
export function applyTaskPatch(
  stored: TaskContent & { since: number; hasDefaultStart?: true; earlierTimezone?: string },
  patch: TaskPatch,
  defaults: TaskDefaults = {},
): { content: TaskContent; defaults: TaskDefaults } {
  const fields = overlayTaskFields(stored, patch);
  const schedule = { ...(fields.schedule as JsonObject | null | undefined) };
  const retention = isJsonObject(fields.retention) ? withoutCleared(fields.retention) : {};
  if (Object.keys(retention).length > 0) fields.retention = retention;
  else if (patch.retention) fields.retention = null;

  // The caller never gave it, so it is filled in again, and stays if the ticks are still counted the same way.
  if (stored.hasDefaultStart && patch.schedule?.startAt === undefined) schedule.startAt = null;
  const isNewRecurrence = recurrenceIn(patch.schedule ?? undefined) !== undefined;
  if (isNewRecurrence && patch.schedule?.jitter === undefined && hasDefaultJitter(stored, defaults))
    schedule.jitter = null;
  const becomesRecurring = isNewRecurrence && !ticksOf(stored.schedule).repeats;
  if (becomesRecurring && stored.earlierTimezone && patch.schedule?.timezone === undefined)
    schedule.timezone = stored.earlierTimezone;
  const applies = (name: string): boolean =>
    name === 'timezone' || name === 'jitter'
      ? becomesRecurring || schedule[name] === null
      : fields[name] === null;
  return {
    content: withoutCleared({
      ...fields,
      schedule: fields.schedule && withoutCleared(schedule),
    }) as TaskContent,
    defaults: Object.fromEntries(Object.entries(defaults).filter(([name]) => applies(name))),
  };
}

/** A default jitter was fitted to the old schedule's gaps, so it is fitted again to a new one's. */
function hasDefaultJitter(
  { schedule, since }: TaskContent & { since: number },
  defaults: TaskDefaults,
): boolean {
  const { jitter, cron, every, rrule, timezone, startAt } = schedule ?? {};
  if (jitter === undefined) return false;
  const byDefault = resolveSchedule({ cron, every, rrule, timezone, startAt }, defaults, since, {
    minInterval: 0,
    mayHaveEnded: true,
  });
  return ticksOf(byDefault).jitter === jitter;
}
