import { Command } from 'commander';
import type { Surroundings } from '../output/terminal.ts';
import type { AdminCommand } from './run-admin.ts';

const entry = (name: string, summary: string, load: AdminCommand['load']): AdminCommand => ({
  name,
  summary,
  load,
});

/** The commands that run to an end. Only the one that is asked for is loaded. */
export const adminCommands: AdminCommand[] = [
  entry('init', 'Write a starter config and a task file', () => import('../commands/init.ts')),
  entry('apply', 'Bring tasks in step with a YAML or JSON file', () => import('../commands/apply.ts')),
  entry('schema', "Print the JSON Schema of apply's files", () => import('../commands/schema.ts')),
  entry('tasks', 'List, register, change and explain tasks', () => import('../commands/tasks.ts')),
  entry('runs', 'Read, watch, cancel, resume and settle runs', () => import('../commands/runs.ts')),
  entry('approvals', 'Answer approvals, and grant standing ones', () => import('../commands/approvals.ts')),
  entry('rewakes', 'List, schedule and cancel rewakes', () => import('../commands/rewakes.ts')),
  entry('events', 'Send events', () => import('../commands/events.ts')),
  entry('owners', 'Pause, limit, export and erase owners', () => import('../commands/owners.ts')),
  entry('keys', 'Create, list and revoke API keys', () => import('../commands/keys.ts')),
  entry('workers', 'List the live workers', () => import('../commands/workers.ts')),
  entry('runtimes', 'List runtimes and their tools', () => import('../commands/runtimes.ts')),
  entry('cron', 'Explain a cron expression; needs no server', () => import('../commands/cron.ts')),
  entry(
    'check',
    'List the tasks and open runs that a config would break',
    () => import('../commands/check.ts'),
  ),
  entry('doctor', 'Check Redis, clocks, workers and overdue work', () => import('../commands/doctor.ts')),
];

/** Gives the exit code, or undefined when the arguments name none of these commands. */
export async function runIfAdmin(given: string[], surroundings: Surroundings): Promise<number | undefined> {
  const args = given[0] === 'help' ? [...given.slice(1), '--help'] : given;
  const command = adminCommands.find(({ name }) => name === args[0]);
  if (!command) return undefined;
  const { runAdmin } = await import('./run-admin.ts');
  return runAdmin(new Command('tickwright'), command, args, surroundings);
}
