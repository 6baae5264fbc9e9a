import type { Command } from 'commander';
import { z } from 'zod';
import { addExamples } from '../admin/help.ts';
import type { Session } from '../admin/session.ts';
import { taskFileSchema } from '../apply/task-file.ts';

export function define(command: Command, { terminal }: Session): void {
  // Draft 7 is the one that editors read best.
  const options = { io: 'input', target: 'draft-7', unrepresentable: 'any' } as const;
  addExamples(command, 'schema > tasks.schema.json').action(() =>
    terminal.printJson(z.toJSONSchema(taskFileSchema, options)),
  );
}
