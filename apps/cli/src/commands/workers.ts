import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { relativeTime, when } from '../output/times.ts';

export function define(command: Command, session: Session): void {
  new OperationCommands(addExamples(command, 'workers'), session, 'workers').addList('list', {
    isDefault: true,
    columns: {
      ID: ({ id }) => id,
      PROCESS: ({ host, pid }) => `${host}:${pid}`,
      POOLS: ({ pools }) => pools.join(', '),
      RUNS: ({ running, concurrency, stopping }) =>
        `${running}/${concurrency}${stopping ? ', stopping' : ''}`,
      STARTED: ({ startedAt }) => when(startedAt),
      SEEN: ({ lastSeenAt }) => relativeTime(lastSeenAt),
      RUNTIMES: ({ runtimes }) => runtimes.map(({ id }) => id).join(', '),
    },
    examples: ['workers --json'],
  });
}
