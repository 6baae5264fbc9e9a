import type { JsonObject, Run } from '@tickwright/core';
import type { Command } from 'commander';
import { badInput } from '../admin/exit-codes.ts';
import { parseJson } from '../admin/flags.ts';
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
    .option('--cron <text>', 'The schedule, in five fields')
    .option('--timezone <text>', 'The IANA zone of the cron')
    .option('--at <time>', 'Instead of --cron, one run: an instant, now, or a duration from now')
    .option('--tool <text>', 'The tool of a routine with one step')
    .option('--params <json>', 'The params of --tool', parseJson);
  return ({ cron, timezone, at, tool, params, schedule, routine }) => {
    const hasSchedule = (cron ?? at ?? timezone) !== undefined;
    if (params !== undefined && tool === undefined) throw badInput('--params needs --tool');
    if (hasSchedule && schedule)
      throw badInput('give --schedule, or --cron, --timezone or --at, but not both');
    if (tool !== undefined && routine) throw badInput('give --routine or --tool, but not both');
    return {
      ...(hasSchedule && { schedule: { cron, timezone, at } }),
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
    view: ({ items }) => (items.length > 0 ? table(items, runColumns) : ['The range has no ticks.']),
    examples: ['tasks backfill TASK --from 3d --to 0s'],
  });
  tasks.add('pause', { view: taskSummary, examples: ['tasks pause TASK --reason holiday'] });
  tasks.add('resume', { view: taskSummary, examples: ['tasks resume TASK'] });
  tasks.add('cancel', { view: taskSummary, examples: ['tasks cancel TASK'] });
}
