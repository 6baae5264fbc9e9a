import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { counted } from '../output/table.ts';

const EXAMPLE = `events send --event-type batch.settled --event-key b-17 --payload '{"ok":true}' --owner user:alice`;

export function define(command: Command, session: Session): void {
  new OperationCommands(addExamples(command, EXAMPLE), session, 'events').add('send', {
    view: ({ matched }) => [`Stored. It woke ${counted(matched, 'waiter')}.`],
    takesFile: true,
    examples: [EXAMPLE],
  });
}
