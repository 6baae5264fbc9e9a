import { type CronPreview, type JsonObject, operations, parseInput, previewCron } from '@tickwright/core';
import type { Command } from 'commander';
import { addFlags } from '../admin/flags.ts';
import { addExamples } from '../admin/help.ts';
import type { Session } from '../admin/session.ts';
import { align } from '../output/table.ts';
import { relativeTime } from '../output/times.ts';

function view({ description, timezone, fires, localFires }: CronPreview): string[] {
  const rows = fires.map((fire, index) => {
    const local = localFires[index] ?? '';
    const weekday = new Date(local.slice(0, 10)).toUTCString().slice(0, 3);
    return [`${weekday} ${local.replace('T', ' ')}`, fire.slice(0, 16).replace('T', ' '), relativeTime(fire)];
  });
  return [`${description} (${timezone})`, '', ...align([['LOCAL', 'UTC', 'FROM NOW'], ...rows])];
}

export function define(command: Command, session: Session): void {
  const { input } = operations.cron.preview;
  const { timezone, after, count } = input.shape;
  command.argument('<expression>', 'Five fields, in quotes so that the shell leaves each * alone');
  const inputOf = addFlags(command, {
    timezone: timezone.describe('An IANA name; default UTC'),
    after: after.describe('An instant; default now'),
    count: count.describe('How many fires; default 5'),
  });
  addExamples(command, "cron '0 7 * * MON-FRI' --timezone Asia/Seoul")
    .showHelpAfterError('Put the expression in quotes: tickwright cron "0 7 * * *"')
    .action((cron: string, flags: JsonObject) => {
      const asked = parseInput(input, { cron, ...inputOf(flags) });
      const from = asked.after === undefined ? Date.now() : Date.parse(asked.after);
      return session.show(previewCron({ ...asked, after: from }), view);
    });
}
