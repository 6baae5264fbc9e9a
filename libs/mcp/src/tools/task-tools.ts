import {
  CLEARABLE_NESTED_FIELDS,
  type JsonObject,
  type Routine,
  type SavedTask,
  type ScheduleInput,
  type Task,
  callerList,
  clearTaskFields,
  fieldError,
  operations,
  routineNameSchema,
  taskInputSchema,
  taskPatchSchema,
  ticksOf,
} from '@tickwright/core';
import { z } from 'zod';
import { type Binding, defaultZone, requireOwnTask } from './binding.ts';
import { cursorField, defineModelTool, taskIdField } from './model-tool.ts';
import { routineInput } from './routine-input.ts';
import { LOCAL_TIME, readSchedule, readScheduleChange, scheduleInput, withOffset } from './schedule-input.ts';
import { showDefinition, ownZoneOf, showTask, zoneOf } from './show-task.ts';

const TASKS_PER_PAGE = 25;

const contentInput = taskInputSchema.omit({ owner: true, runtime: true, key: true });
const CLEARABLE = [
  ...Object.entries(taskPatchSchema.shape).flatMap(([name, field]) =>
    field.safeParse(null).success ? [name] : [],
  ),
  ...CLEARABLE_NESTED_FIELDS,
];

const workFields = {
  routine: routineInput.optional(),
  named_routine: routineNameSchema
    .optional()
    .describe('Instead of routine, one from list_routine_tools, with its input'),
  onFailure: routineInput
    .optional()
    .describe('Steps that run once after a failure; they may use ${{ failure.error }}'),
};

function routineOf({
  routine,
  named_routine: name,
}: {
  routine?: Routine;
  named_routine?: string;
}): Routine | string | undefined {
  if (routine && name !== undefined)
    throw fieldError('invalid_request', 'named_routine', 'cannot stand beside routine; give one');
  return routine ?? name;
}

function showSaved(task: SavedTask, zone: string | undefined): JsonObject {
  return { change: task.change, ...showTask(task, zone), note: noteOn(task, zone) };
}

/** What a model would otherwise report to the user as done. */
function noteOn({ status, schedule, on, paused }: Task, zone: string | undefined): string | undefined {
  if (paused?.until) return 'The task is paused and will not fire before paused_until.';
  if (status === 'paused') return 'The task is paused and will not fire until resume_scheduled_task.';
  if (status === 'finished') return 'The task has finished and fires no more, unless its schedule changes.';
  if (!schedule && !on) return 'The task has no schedule and no on, so it runs only when asked.';
  if (zone !== undefined || !ticksOf(schedule).repeats) return undefined;
  return 'No timezone was given, so this is UTC. If the user meant local time, set it with update_scheduled_task.';
}

async function showChanged(binding: Binding, task: Task): Promise<JsonObject> {
  return showTask(task, ownZoneOf(task) ?? (await defaultZone(binding)));
}

export const scheduleTask = defineModelTool({
  name: 'schedule_task',
  description:
    'Schedule a routine: a fixed list of tool calls that runs later, once or repeatedly, with no model and no chat. ' +
    'Call list_routine_tools first: a routine can use only those tools, and a result reaches the user only if a step sends it. ' +
    "Write times as the user said them, in local time with the user's timezone; never convert them to UTC. " +
    'Use type cron for "weekdays at 07:00" or "09:00 and 17:30", every for "every 90 minutes", rrule for "the first Monday", ' +
    '"the last business day" or "every other Tuesday", once for "in 20 minutes", and except for "not on holidays". ' +
    'To run on an event that you know is sent, give on. ' +
    'Check the schedule and next_fires in the reply against what the user asked for. ' +
    'The same call made twice makes one task. To change a task, use update_scheduled_task.',
  readOnly: false,
  // A one-off may have finished between two calls.
  idempotent: false,
  input: taskInputSchema.omit({ owner: true, runtime: true }).extend({
    schedule: scheduleInput.optional(),
    ...workFields,
    key: taskInputSchema.shape.key.describe('A name of your own; a later call with it replaces this task'),
  }),
  async run(binding, input) {
    const { tickwright, runtime } = binding;
    const { named_routine, ...content } = input;
    const routine = routineOf(input);
    if (routine === undefined)
      throw fieldError('invalid_request', 'routine', 'is required, unless named_routine is given');
    // A task with neither would never run, and a model would report it as scheduled.
    if (!input.schedule && !input.on)
      throw fieldError(
        'invalid_request',
        'schedule',
        'is required, unless an event starts the task through on',
      );
    const fallbackZone = input.schedule?.timezone ?? (await defaultZone(binding));
    const { schedule, zone } = input.schedule
      ? readSchedule(input.schedule, fallbackZone)
      : { schedule: undefined, zone: fallbackZone };
    // An owner's keys span its runtimes, and the binding does not.
    const task = await tickwright.tasks.register({
      ...content,
      routine,
      // The API says which of a model's fields do not go together.
      schedule: schedule as ScheduleInput | undefined,
      runtime,
      deduplicate: true,
      keepRuntime: true,
    });
    return showSaved(task, zone);
  },
});

export const listScheduledTasks = defineModelTool({
  name: 'list_scheduled_tasks',
  description: "List the user's scheduled tasks, newest first, with their ids, schedules and next fires.",
  readOnly: true,
  idempotent: true,
  input: z.strictObject({
    enabled_only: z.boolean().optional().describe('Leave out paused and finished tasks'),
    ...cursorField,
  }),
  async run(binding, { enabled_only, cursor }) {
    const { tickwright, runtime } = binding;
    const status = enabled_only ? 'active' : undefined;
    const zone = await defaultZone(binding);
    const tasks: Task[] = [];
    do {
      const limit = TASKS_PER_PAGE - tasks.length;
      const page = await tickwright.tasks.list({ runtime, status, cursor, limit });
      // The API's filter also lets through the runtime's longer ids.
      tasks.push(...page.items.filter((task) => task.runtime === runtime));
      cursor = page.nextCursor ?? undefined;
    } while (cursor !== undefined && tasks.length < TASKS_PER_PAGE);
    return { tasks: tasks.map((task) => showTask(task, zone)), next_cursor: cursor };
  },
});

export const getScheduledTask = defineModelTool({
  name: 'get_scheduled_task',
  description:
    'Read one task in full, with its definition in the form that a change takes, and learn why its last due run did or did not happen.',
  readOnly: true,
  idempotent: true,
  input: z.strictObject(taskIdField),
  async run(binding, { task_id }) {
    const task = await requireOwnTask(binding, task_id);
    const zone = zoneOf(task, await defaultZone(binding));
    const { explanation } = await binding.tickwright.tasks.why(task_id);
    return { ...showTask(task, zone), why: explanation, definition: showDefinition(task, zone) };
  },
});

function isGiven(fields: JsonObject, path: string): boolean {
  const [name = '', inner] = path.split('.');
  return (
    (inner === undefined ? fields[name] : (fields[name] as JsonObject | undefined)?.[inner]) !== undefined
  );
}

export const updateScheduledTask = defineModelTool({
  name: 'update_scheduled_task',
  description:
    'Change a task, keeping its id and history. Send only the fields to change, also inside schedule: the rest is kept. ' +
    'A routine is replaced whole. To remove a field, such as schedule.endAt, list it in clear.',
  readOnly: false,
  idempotent: true,
  input: z.strictObject({
    ...taskIdField,
    ...contentInput.partial().shape,
    schedule: scheduleInput.partial().optional(),
    ...workFields,
    // Not null, as the API has it: a model in strict mode sends that for every field which it means to leave alone.
    clear: callerList(z.array(z.enum(CLEARABLE)), CLEARABLE.length)
      .optional()
      .describe('Optional fields to remove'),
  }),
  async run(binding, { task_id, clear = [], named_routine, ...patch }) {
    const both = clear.find((path) => isGiven(patch, path));
    if (both)
      throw fieldError('invalid_request', 'clear', `lists ${both}, which is also given a value; choose one`);
    const task = await requireOwnTask(binding, task_id);
    const ownZone = clear.includes('schedule.timezone') ? undefined : ownZoneOf(task);
    const kept = ownZone ?? (await defaultZone(binding));
    const { schedule, zone } = patch.schedule
      ? readScheduleChange(patch.schedule, task.schedule, kept)
      : { schedule: undefined, zone: kept };
    const changes = clearTaskFields(
      { ...patch, schedule, routine: routineOf({ ...patch, named_routine }) },
      clear,
    );
    return showSaved(await binding.tickwright.tasks.update(task_id, changes), zone);
  },
});

export const pauseScheduledTask = defineModelTool({
  name: 'pause_scheduled_task',
  description:
    'Stop a task from firing until it is resumed, or until a time. It still counts towards the limit on tasks.',
  readOnly: false,
  idempotent: true,
  input: z.strictObject({
    ...taskIdField,
    reason: operations.tasks.pause.input.shape.reason,
    until: z
      .string()
      .optional()
      .describe(`Resumes by itself then: ${LOCAL_TIME} in the task's zone, or a delay such as "14d"`),
  }),
  async run(binding, { task_id, reason, until: end }) {
    const task = await requireOwnTask(binding, task_id);
    const until = end && withOffset(end, ownZoneOf(task) ?? (await defaultZone(binding)), 'until');
    return showChanged(binding, await binding.tickwright.tasks.pause(task_id, { reason, until }));
  },
});

export const resumeScheduledTask = defineModelTool({
  name: 'resume_scheduled_task',
  description: 'Resume a paused task from its next fire. Fires that passed meanwhile are not made up.',
  readOnly: false,
  idempotent: true,
  input: z.strictObject(taskIdField),
  async run(binding, { task_id }) {
    await requireOwnTask(binding, task_id);
    return showChanged(binding, await binding.tickwright.tasks.resume(task_id));
  },
});

export const cancelScheduledTask = defineModelTool({
  name: 'cancel_scheduled_task',
  description:
    'Cancel a task for good and stop any run in progress. To stop it for a while, use pause_scheduled_task.',
  readOnly: false,
  idempotent: true,
  input: z.strictObject(taskIdField),
  async run(binding, { task_id }) {
    await requireOwnTask(binding, task_id);
    return showChanged(binding, await binding.tickwright.tasks.cancel(task_id));
  },
});
