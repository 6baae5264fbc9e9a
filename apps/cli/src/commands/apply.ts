import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import type { Session } from '../admin/session.ts';
import { carryOut } from '../apply/carry-out.ts';
import { planFile } from '../apply/plan.ts';
import { changesOf, reportView } from '../apply/report.ts';
import { readTaskFile } from '../apply/task-file.ts';
import { readDocument } from '../files/document.ts';

interface ApplyFlags {
  owner?: string;
  dryRun?: true;
  prune?: true;
  adopt?: true;
  allowEmpty?: true;
}

async function apply(session: Session, path: string, flags: ApplyFlags): Promise<void> {
  const { terminal } = session;
  const document = await readDocument(path, session.surroundings.stdin);
  const client = session.client(flags.owner);
  const file = readTaskFile(document, (await client.caller.get()).owner);
  if (file.tasks.length === 0 && flags.prune && !flags.allowEmpty) {
    const message = 'is empty, so --prune would cancel the whole set; add --allow-empty if you mean that';
    throw document.refusal('invalid_request', [{ field: 'tasks', message }]);
  }
  const planning = { client, terminal, prune: flags.prune, adopt: flags.adopt };
  const plan = await planFile(planning, file);
  if (plan.faults.length > 0) throw document.refusal('invalid_request', plan.faults);

  if (!flags.dryRun) {
    try {
      const faults = await carryOut(planning, plan);
      if (faults.length > 0) throw document.refusal('conflict', faults);
    } catch (error) {
      terminal.note('The file passed its checks, but may be applied only in part. Apply it again to finish.');
      throw error;
    }
  }
  await session.show({ set: file.set, dryRun: flags.dryRun ?? false, items: changesOf(plan) }, reportView);
}

export function define(command: Command, session: Session): void {
  addExamples(command, 'apply tasks.yaml --prune --dry-run', 'apply tasks.yaml --prune')
    .argument('<file>', 'YAML or JSON with a set and its tasks; - is standard input')
    .option('--dry-run', 'Checks the file and shows the diff, but changes nothing')
    .option('--prune', "Cancels the set's tasks that the file no longer has")
    .option('--allow-empty', 'Lets --prune go ahead with a file that has no tasks')
    .option('--adopt', 'Takes over a task with the same key that this set did not make')
    .option('--owner <text>', 'Acts for this owner, with an admin or service key')
    .action((path: string, flags: ApplyFlags) => apply(session, path, flags));
}
