import { type RuntimeInfo, notFound, splitRuntimeId } from '@tickwright/core';
import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { cut, table } from '../output/table.ts';

function toolsView({ tools }: RuntimeInfo): string[] {
  return table(tools, {
    TOOL: ({ name }) => name,
    IDEMPOTENT: ({ idempotent }) => (idempotent ? 'yes' : 'no'),
    PARAMS: ({ inputSchema }) => Object.keys(inputSchema?.properties ?? {}).join(', ') || undefined,
    DESCRIPTION: ({ description }) => cut(description),
  });
}

export function define(command: Command, session: Session): void {
  addExamples(command, 'runtimes', 'runtimes get agent:demo');
  new OperationCommands(command, session, 'runtimes').addList('list', {
    isDefault: true,
    columns: {
      ID: ({ id }) => id,
      VERSION: ({ version }) => version,
      POOL: ({ pool }) => pool,
      TOOLS: ({ tools }) => cut(tools.map(({ name }) => name).join(', ')),
    },
    examples: ['runtimes --json'],
  });
  addExamples(command.command('get <runtime>'), 'runtimes get agent:demo')
    .description("List a runtime's tools; --json has their schemas")
    .action(async (id: string) => {
      const { items } = await session.client().runtimes.list();
      const runtime = items.find((each) => each.id === splitRuntimeId(id).base);
      if (!runtime) throw notFound('runtime', id);
      await session.show(runtime, toolsView);
    });
}
