import { type JsonObject, type RuntimeInfo, notFound, splitRuntimeId } from '@tickwright/core';
import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { cut, table } from '../output/table.ts';

function fieldsOf({ inputSchema }: { inputSchema?: JsonObject }): string | undefined {
  return Object.keys(inputSchema?.properties ?? {}).join(', ') || undefined;
}

function runtimeView({ tools, routines }: RuntimeInfo): string[] {
  const toolLines = table(tools, {
    TOOL: ({ name }) => name,
    IDEMPOTENT: ({ idempotent }) => (idempotent ? 'yes' : 'no'),
    PARAMS: fieldsOf,
    DESCRIPTION: ({ description }) => cut(description),
  });
  if (!routines) return toolLines;
  const routineLines = table(routines, {
    ROUTINE: ({ name }) => name,
    STEPS: ({ totalSteps }) => totalSteps,
    INPUT: fieldsOf,
    DESCRIPTION: ({ description }) => cut(description),
  });
  return [...toolLines, '', ...routineLines];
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
    .description("List a runtime's tools and routines; --json has their schemas")
    .action(async (id: string) => {
      const { items } = await session.client().runtimes.list();
      const runtime = items.find((each) => each.id === splitRuntimeId(id).base);
      if (!runtime) throw notFound('runtime', id);
      await session.show(runtime, runtimeView);
    });
}
