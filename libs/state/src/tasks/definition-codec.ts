import type { JsonObject, Schedule, Step, TaskContent } from '@tickwright/core';

/** What the user asked for, with the runtime's defaults filled in. */
export interface Definition extends Omit<TaskContent, 'runtime' | 'schedule'> {
  schedule?: Schedule;
  /** When the schedule was set, which is what a relative `at` counts from. */
  since: number;
  /** The schedule's `startAt` was filled in, not given. */
  hasDefaultStart?: true;
  /** The zone in which it last repeated, while it does not. */
  earlierTimezone?: string;
  /** The runtime's version when the task was saved. */
  version: string;
}

// Field names would be a third of a typical definition, so the usual shapes are stored by position.
type PackedSchedule = Schedule | [cron: string, timezone: string];
type PackedStep = Step | [tool: string, params: JsonObject];
type Packed = [
  name: string,
  schedule: PackedSchedule | null,
  routine: PackedStep[] | string,
  since: number,
  version: string,
  options: object,
];

function hasOnlyTwoFields(value: object): boolean {
  let fields = 0;
  for (const name in value) if (value[name as keyof object] !== undefined) fields += 1;
  return fields === 2;
}

function packStep(step: Step): PackedStep {
  return 'tool' in step && step.params && hasOnlyTwoFields(step) ? [step.tool, step.params] : step;
}

function unpackStep(step: PackedStep): Step {
  return Array.isArray(step) ? { tool: step[0], params: step[1] } : step;
}

export function encodeDefinition({
  name,
  schedule,
  routine,
  since,
  version,
  ...options
}: Definition): string {
  const packed: PackedSchedule | null =
    schedule && 'cron' in schedule && typeof schedule.cron === 'string' && hasOnlyTwoFields(schedule)
      ? [schedule.cron, schedule.timezone]
      : (schedule ?? null);
  const steps = typeof routine === 'string' ? routine : routine.map(packStep);
  return JSON.stringify([name, packed, steps, since, version, options] satisfies Packed);
}

export function decodeDefinition(json: string): Definition {
  const [name, schedule, routine, since, version, options] = JSON.parse(json) as Packed;
  return {
    name,
    schedule: Array.isArray(schedule)
      ? { cron: schedule[0], timezone: schedule[1] }
      : (schedule ?? undefined),
    routine: typeof routine === 'string' ? routine : routine.map(unpackStep),
    since,
    version,
    ...options,
  };
}
