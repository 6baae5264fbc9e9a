import { type JsonObject, type Task, formatLocal, namesSkippedTime, ticksOf } from '@tickwright/core';
import { showStep } from './routine-input.ts';
import { typeOf } from './schedule-input.ts';

const FIRES_SHOWN = 3;

/** A one-off is stored as an instant, so it has a zone only if it once repeated. */
export function ownZoneOf({ schedule, earlierTimezone }: Task): string | undefined {
  return schedule?.timezone ?? earlierTimezone;
}

export function zoneOf(task: Task, fallback: string | undefined): string {
  return ownZoneOf(task) ?? fallback ?? 'UTC';
}

export function localTime(instant: string | null | undefined, zone: string): string | undefined {
  if (!instant) return undefined;
  return namesSkippedTime(instant, zone) ? instant : formatLocal(Date.parse(instant), zone);
}

/** What a model needs to tell the user what will happen, and when. */
export function showTask(task: Task, fallbackZone: string | undefined): JsonObject {
  const { key, lastStatus } = task;
  const zone = zoneOf(task, fallbackZone);
  return {
    task_id: task.id,
    name: task.name,
    key,
    status: task.status,
    paused_because: task.paused?.reason,
    paused_until: localTime(task.paused?.until, zone),
    schedule: inWords(task, zone),
    on: task.on,
    timezone: zone,
    next_fires: nextFires(task).map((fire) => formatLocal(fire, zone)),
    last_run: lastStatus && { status: lastStatus, at: localTime(task.lastExecutedAt, zone) },
  };
}

/** The task's content as `update_scheduled_task` takes it. */
export function showDefinition(task: Task, zone: string): JsonObject {
  const { description, overlap, catchUp, catchUpWindow, pauseAfterFailures, retention, keepOutputs } = task;
  const { cron, every, rrule, except, at, startAt, endAt, maxRuns, jitter } = task.schedule ?? {};
  const bounds = { startAt: localTime(startAt, zone), endAt: localTime(endAt, zone) };
  return {
    description,
    schedule:
      task.schedule &&
      (ticksOf(task.schedule).repeats
        ? {
            type: typeOf(task.schedule),
            cron_expression: cron,
            every,
            rrule,
            timezone: zone,
            except,
            ...bounds,
            maxRuns,
            jitter,
          }
        : { type: 'once', at: localTime(at, zone), timezone: zone }),
    on: task.on,
    ...(typeof task.routine === 'string'
      ? { named_routine: task.routine }
      : { routine: task.routine.map(showStep) }),
    onFailure: task.onFailure?.map(showStep),
    runTimeout: task.runTimeout,
    input: task.input,
    ...{ overlap, catchUp, catchUpWindow, pauseAfterFailures, retention, keepOutputs },
  };
}

function inWords({ schedule }: Task, zone: string): string {
  const { startAt, endAt, maxRuns, jitter } = schedule ?? {};
  const clauses = [
    ticksOf(schedule).describe((instant) => formatLocal(Date.parse(instant), zone)),
    startAt && `from ${localTime(startAt, zone)}`,
    endAt && `until ${localTime(endAt, zone)}`,
    maxRuns && `${maxRuns} ${maxRuns === 1 ? 'run' : 'runs'} in all`,
    jitter && `each up to ${jitter} later`,
  ];
  return clauses.filter(Boolean).join(', ');
}

function nextFires({ schedule, nextRunAt, lastExecutedAt }: Task): number[] {
  const { maxRuns = Infinity } = schedule ?? {};
  // A task does not say how many of its `maxRuns` are left, so once it has run only the next is certain.
  const most = Math.min(FIRES_SHOWN, lastExecutedAt && maxRuns < Infinity ? 1 : maxRuns);
  const fires: number[] = [];
  let fire = nextRunAt === null ? undefined : Date.parse(nextRunAt);
  while (fire !== undefined && fires.length < most) {
    fires.push(fire);
    fire = ticksOf(schedule).next(fire);
  }
  return fires;
}
