import {
  type CronPreview,
  type JsonObject,
  operations,
  parseInput,
  previewCron,
  resolveSettings,
  settingsFromEnv,
} from '@tickwright/core';
import type { Command } from 'commander';
import { badInput } from '../admin/exit-codes.ts';
import { addFlags, oneOrSeveral } from '../admin/flags.ts';
import { addExamples } from '../admin/help.ts';
import type { Session } from '../admin/session.ts';
import { align } from '../output/table.ts';
import { relativeTime } from '../output/times.ts';

function view({ description, timezone, fires, localFires }: CronPreview): string[] {
  const length = fires.some((fire) => fire.slice(17, 19) !== '00') ? 19 : 16;
  const rows = fires.map((fire, index) => {
    const local = localFires[index] ?? '';
    const weekday = new Date(local.slice(0, 10)).toUTCString().slice(0, 3);
    return [
      `${weekday} ${local.replace('T', ' ')}`,
      fire.slice(0, length).replace('T', ' '),
      relativeTime(fire),
    ];
  });
  const table =
    rows.length > 0
      ? align([['LOCAL', 'UTC', 'FROM NOW'], ...rows])
      : ['It has no tick to come, so a task could not be given it.'];
  return [`${description} (${timezone})`, '', ...table];
}

export function define(command: Command, session: Session): void {
  const { input } = operations.cron.preview;
  const { cron, after, count, ...fields } = input.shape;
  command.argument(
    '[expression...]',
    'Five fields, in quotes so that the shell leaves each * alone; or several such',
  );
  const inputOf = addFlags(command, {
    ...fields,
    startAt: fields.startAt.describe('An instant: the first tick of --every, and the start of --rrule'),
    endAt: fields.endAt.describe('An instant'),
    maxRuns: fields.maxRuns.describe('The most runs in all'),
    after: after.describe('An instant; default now'),
    count: count.describe('How many fires; default 5'),
  });
  addExamples(
    command,
    "cron '0 7 * * MON-FRI' --timezone Asia/Seoul --except 2030-12-25",
    "cron '0 9 * * *' '30 17 * * *'",
    'cron --every 90m',
    "cron --rrule 'FREQ=MONTHLY;BYDAY=1MO;BYHOUR=9'",
  ).action((expressions: string[], flags: JsonObject) => {
    if (expressions.length > 1 && expressions.some((each) => !/\s/.test(each.trim())))
      throw badInput('too many arguments. Put the expression in quotes: tickwright cron "0 7 * * *"');
    const asked = parseInput(input, { cron: oneOrSeveral(expressions), ...inputOf(flags) });
    const from = asked.after === undefined ? Date.now() : Date.parse(asked.after);
    const { minInterval } = resolveSettings(settingsFromEnv(session.surroundings.env));
    return session.show(previewCron({ ...asked, after: from }, minInterval), view);
  });
}
