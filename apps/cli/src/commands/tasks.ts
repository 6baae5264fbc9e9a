import type { JsonObject, Run } from '@tickwright/core';
import type { Command } from 'commander';
import { badInput } from '../admin/exit-codes.ts';
import { collect, oneOrSeveral, parseJson } from '../admin/flags.ts';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { table } from '../output/table.ts';
import { waitFlag } from '../runs/await-end.ts';
import { historyColumns, runDetails } from '../views/run-views.ts';
import { taskColumns, taskSummary, whyDetails } from '../views/task-views.ts';

/** Flags for the usual task, which spare it the JSON of `--schedule` and `--routine`. */
function addShorthands(command: Command): (flags: JsonObject) => JsonObject {
  command
    .option('--cron <text>', 'The schedule, in five fields (repeat it for several)', collect)
    .option('--every <duration>', 'Instead of --cron, an interval such as 90m or 14d')
    .option('--rrule <text>', 'Instead of --cron, a calendar rule such as FREQ=MONTHLY;BYDAY=1MO;BYHOUR=9')
    .option('--except <date>', 'A local date without ticks (repeat it for several)', collect)
    .option('--start-at <instant>', 'No tick comes before it, and --every and --rrule count from it')
    .option('--timezone <text>', 'The IANA zone of the schedule')
    .option('--at <time>', 'Instead of --cron, one run: an instant, now, or a duration from now')
    .option('--tool <text>', 'The tool of a routine with one step')
    .option('--params <json>', 'The params of --tool', parseJson);
  return ({ cron, every, rrule, except, startAt, timezone, at, tool, params, schedule, routine }) => {
    const fields = {
      cron: oneOrSeveral(cron as string[] | undefined),
      every,
      rrule,
      except,
      startAt,
      timezone,
      at,
    };
    const hasSchedule = Object.values(fields).some((value) => value !== undefined);
    if (params !== undefined && tool === undefined) throw badInput('--params needs --tool');
    if (hasSchedule && schedule)
      throw badInput('give --schedule, or flags such as --cron, --timezone or --at, but not both');
    if (tool !== undefined && routine) throw badInput('give --routine or --tool, but not both');
    return {
      ...(hasSchedule && { schedule: fields }),
      ...(tool !== undefined && { routine: [{ tool, params }] }),
    };
  };
}

export function define(command: Command, session: Session): void {
  addExamples(command, 'tasks list --owner user:alice', 'tasks why TASK', 'tasks run TASK --wait');
  const tasks = new OperationCommands(command, session, 'tasks');
  const runColumns = { ID: ({ id }: Run) => id, ...historyColumns };
  tasks.addList('list', { columns: taskColumns, examples: ['tasks list --owner user:alice --name digest'] });
  tasks.add('get', {
    // Putting a schedule in words loads the cron parser, which no other command here needs.
    view: async (task) => (await import('../views/task-details.ts')).taskDetails(task),
    examples: ['tasks get TASK --json'],
  });
  tasks.add('why', { view: whyDetails, examples: ['tasks why TASK'] });
  tasks.addList('history', {
    columns: runColumns,
    examples: ['tasks history TASK --status missed --since 7d'],
  });
  tasks.add('register', {
    view: taskSummary,
    takesFile: true,
    extend: addShorthands,
    examples: [
      `tasks register --name Greeting --runtime agent:demo --cron '0 7 * * *' --tool greet --params '{"name":"Alice"}'`,
      'tasks register --file task.json --owner user:alice --dry-run',
    ],
  });
  tasks.add('update', {
    view: taskSummary,
    takesFile: true,
    extend: addShorthands,
    examples: ["tasks update TASK --cron '0 8 * * *' --unset schedule.endAt"],
  });
  tasks.add('run', {
    view: runDetails,
    ...waitFlag(session),
    examples: ['tasks run TASK --wait'],
  });
  tasks.add('backfill', {
    view: ({ items, ticks = [] }) =>
      items.length > 0
        ? table(items, runColumns)
        : ticks.length > 0
          ? ['It would run these ticks:', ...ticks]
          : ['The range has no ticks.'],
    examples: ['tasks backfill TASK --from 3d --to 0s'],
  });
  tasks.add('pause', { view: taskSummary, examples: ['tasks pause TASK --reason holiday --until 14d'] });
  tasks.add('resume', { view: taskSummary, examples: ['tasks resume TASK'] });
  tasks.add('cancel', { view: taskSummary, examples: ['tasks cancel TASK'] });
}
