import type { DoctorFinding } from '@tickwright/core';
import type { Command } from 'commander';
import { EXIT } from '../admin/exit-codes.ts';
import { addExamples } from '../admin/help.ts';
import type { Session } from '../admin/session.ts';
import { align } from '../output/table.ts';

function rowsOf({ status, check, message, fix }: DoctorFinding): string[][] {
  return fix
    ? [
        [status.toUpperCase(), check, message],
        ['', '', `Fix: ${fix}`],
      ]
    : [[status, check, message]];
}

export function define(command: Command, session: Session): void {
  addExamples(command, 'doctor', 'doctor --strict --json')
    .option('--strict', 'Exits with 1 on a warning too, not only on a failure')
    .action(async ({ strict }: { strict?: true }) => {
      const report = await session.client().doctor.check();
      if (report.items.some(({ status }) => status === 'fail' || (strict && status === 'warn')))
        session.exitCode = EXIT.failed;
      await session.show(report, ({ items }) => align(items.flatMap(rowsOf)));
    });
}
