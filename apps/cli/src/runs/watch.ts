import type { Activity } from '@tickwright/core';
import type { Command } from 'commander';
import { collect } from '../admin/flags.ts';
import { addExamples } from '../admin/help.ts';
import type { Session } from '../admin/session.ts';
import { activityLine } from '../views/run-views.ts';

interface WatchFlags {
  owner?: string;
  task?: string;
  run?: string;
  type?: string[];
  after?: string;
}

async function watch(session: Session, { owner, task, run, type, after }: WatchFlags): Promise<void> {
  const { terminal } = session;
  const client = session.client(owner);
  // A mistyped id would otherwise look like a quiet task.
  await Promise.all([task && client.tasks.get(task), run && client.runs.get(run)]);
  let onError: (error: unknown) => void = () => undefined;
  const refused = new Promise<never>((_, reject) => (onError = reject));
  const print = (activity: Activity): Promise<void> =>
    terminal.print([session.wantsJson ? JSON.stringify(activity) : activityLine(activity)]);
  const subscription = await client.activity.follow(print, {
    taskId: task,
    runId: run,
    types: type,
    after,
    onError,
  });
  terminal.note('Watching. Ctrl-C stops it.');
  try {
    await Promise.race([terminal.closed, refused]);
  } finally {
    await subscription.close();
  }
}

export function defineWatch(command: Command, session: Session): void {
  command
    .description('Print activity as it happens; with --json, an object on each line')
    .option('--owner <text>', "Only this owner's")
    .option('--task <id>', "Only this task's")
    .option('--run <id>', "Only this run's")
    .option('--type <text>', 'Only this type, such as task.failed (repeat it for several)', collect)
    .option('--after <id>', 'Starts after this activity; default: from now')
    .action((flags: WatchFlags) => watch(session, flags));
  addExamples(command, 'runs watch --type task.failed --type step.failed');
}
