import { type Breakage, type RuntimeInfo, messageOf } from '@tickwright/core';
import type { Command } from 'commander';
import { EXIT, badInput } from '../admin/exit-codes.ts';
import { addExamples } from '../admin/help.ts';
import { gather } from '../admin/pages.ts';
import type { Session } from '../admin/session.ts';
import { counted, table } from '../output/table.ts';

async function runtimesOf(session: Session, file: string): Promise<RuntimeInfo[]> {
  const { items } = await session.client().runtimes.list();
  const { readRuntimes } = await import('../service/read-runtimes.ts');
  return readRuntimes(file, items, session.surroundings.env).catch((error: unknown) => {
    throw badInput(messageOf(error));
  });
}

export function define(command: Command, session: Session): void {
  addExamples(command, 'check --config next.config.ts', 'check')
    .option('--config <file>', 'The config that is about to be deployed (default: what the workers have now)')
    .action(async ({ config }: { config?: string }) => {
      const runtimes = config === undefined ? undefined : await runtimesOf(session, config);
      const { doctor } = session.client();
      const find = async (of: 'tasks' | 'runs'): Promise<Breakage[]> =>
        (await gather(session.terminal, (page) => doctor.breakages({ of, runtimes, ...page }))).items;
      const [tasks, runs] = [await find('tasks'), await find('runs')];
      const all = [...tasks, ...runs];
      if (all.length > 0) session.exitCode = EXIT.failed;
      await session.show({ tasks, runs }, () => [
        ...(all.length > 0
          ? table(all, { ID: ({ id }) => id, OWNER: ({ owner }) => owner, PROBLEM: ({ problem }) => problem })
          : []),
        `${counted(tasks.length, 'task')} and ${counted(runs.length, 'open run')} would fail.`,
      ]);
    });
}
