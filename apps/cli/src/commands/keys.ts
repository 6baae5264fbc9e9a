import type { ApiKey } from '@tickwright/core';
import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { type Columns, cut, table } from '../output/table.ts';
import { when } from '../output/times.ts';

const columns: Columns<ApiKey> = {
  ID: ({ id }) => id,
  NAME: ({ name }) => cut(name),
  ROLE: ({ role, readOnly }) => (readOnly ? `${role}, read-only` : role),
  OWNER: ({ owner }) => owner,
  RUNTIMES: ({ runtimes }) => runtimes?.join(', '),
  CREATED: ({ createdAt }) => when(createdAt),
  EXPIRES: ({ expiresAt }) => expiresAt && when(expiresAt),
};

export function define(command: Command, session: Session): void {
  addExamples(command, 'keys create --role viewer --name on-call', 'keys list');
  const keys = new OperationCommands(command, session, 'keys');
  keys.addList('list', { columns, examples: ['keys list'] });
  keys.add('get', { view: (key) => table([key], columns), examples: ['keys get KEY'] });
  keys.add('create', {
    view: (key) => [...table([key], columns), '', 'The secret is shown only this once:', key.key],
    examples: [
      'keys create --role owner --owner user:alice --runtimes agent:demo',
      'keys create --role viewer --expires-in 8h',
    ],
  });
  keys.add('revoke', { view: ({ id }) => [`Revoked ${id}.`], examples: ['keys revoke KEY'] });
}
