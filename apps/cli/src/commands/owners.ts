import { createInterface } from 'node:readline/promises';
import { type OwnerInfo, approximateBytes } from '@tickwright/core';
import type { Command } from 'commander';
import { badInput } from '../admin/exit-codes.ts';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { counted, fields } from '../output/table.ts';
import { describePause } from '../views/task-views.ts';

const ERASED_PER_CALL = 2000;

function describeStorage(storage: OwnerInfo['storage']): string {
  if (!storage) return 'not counted';
  const held = Object.entries(storage.byKind).filter(([, bytes]) => bytes > 0);
  const kinds = held.map(([kind, bytes]) => `${kind} ${approximateBytes(bytes)}`).join(', ');
  return approximateBytes(storage.bytes) + (kinds && ` (${kinds})`);
}

function view({ owner, tasks, taskQuota, storage, storageQuota, concurrency, paused }: OwnerInfo): string[] {
  return fields({
    Owner: owner,
    Tasks: tasks,
    Quota: taskQuota ?? 'none',
    Stored: describeStorage(storage),
    'Storage quota': storageQuota === null ? 'none' : approximateBytes(storageQuota),
    Concurrency: concurrency ?? 'no limit',
    Paused: describePause(paused),
  });
}

async function exportOwner(session: Session, owner: string): Promise<void> {
  const { terminal } = session;
  const client = session.client();
  let count = 0;
  for (let cursor: string | null | undefined; cursor !== null && !terminal.isClosed;) {
    const { items, nextCursor } = await client.owners.export(owner, { cursor });
    await terminal.print(items.map((record) => JSON.stringify(record)));
    count += items.length;
    cursor = nextCursor;
    terminal.progress(`Exporting: ${counted(count, 'record')} so far`);
  }
  if (!terminal.isClosed) terminal.note(`Exported ${counted(count, 'record')}.`);
}

async function confirm(
  { surroundings: { stdin, stderr }, terminal }: Session,
  { owner, tasks }: OwnerInfo,
): Promise<void> {
  if (!stdin.isTTY) throw badInput('an erasure cannot be undone; add --yes to go ahead');
  terminal.note(`This deletes ${owner}'s ${counted(tasks, 'task')} and all its other data, for good.`);
  const prompt = createInterface({ input: stdin, output: stderr });
  const answer = await prompt.question('Type the owner to go ahead: ').finally(() => prompt.close());
  if (answer.trim() !== owner) throw badInput('that is not the owner; nothing was erased');
}

async function eraseOwner(session: Session, owner: string, isConfirmed: boolean): Promise<void> {
  const client = session.client();
  if (!isConfirmed) await confirm(session, await client.owners.get(owner));
  const erased: Record<string, number> = {};
  for (let cursor: string | null | undefined; cursor !== null;) {
    const reply = await client.owners.erase(owner, { cursor, limit: ERASED_PER_CALL });
    for (const [kind, count] of Object.entries(reply.erased)) erased[kind] = (erased[kind] ?? 0) + count;
    cursor = reply.nextCursor;
    session.terminal.progress(`Erasing: ${erased.tasks ?? 0} tasks and ${erased.runs ?? 0} runs so far`);
  }
  const isAnything = Object.values(erased).some((count) => count > 0);
  await session.show({ owner, erased }, () =>
    isAnything ? [`Erased ${owner}.`, ...fields(erased)] : [`Nothing was stored of ${owner}.`],
  );
}

export function define(command: Command, session: Session): void {
  addExamples(command, 'owners get user:alice', 'owners update user:alice --task-quota 50');
  const owners = new OperationCommands(command, session, 'owners');
  owners.add('get', { view, examples: ['owners get user:alice'] });
  owners.add('update', { view, examples: ['owners update user:alice --task-quota 50 --unset concurrency'] });
  owners.add('pause', { view, examples: ["owners pause user:alice --reason 'unpaid invoice'"] });
  owners.add('resume', { view, examples: ['owners resume user:alice'] });
  addExamples(command.command('export <owner>'), 'owners export user:alice > alice.jsonl')
    .description('Print all that is stored of an owner, a JSON object on each line')
    .action((owner: string) => exportOwner(session, owner));
  addExamples(command.command('erase <owner>'), 'owners erase user:alice --yes')
    .description("Stop an owner's runs and delete its data for good")
    .option('--yes', 'Does not ask first')
    .action((owner: string, { yes }: { yes?: true }) => eraseOwner(session, owner, yes === true));
}
