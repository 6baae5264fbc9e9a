import {
  type JsonObject,
  type Run,
  type RunStep,
  type Tickwright,
  TickwrightError,
  operations,
} from '@tickwright/core';
import type { Command } from 'commander';
import { EXIT, badInput, exitCodeOf } from '../admin/exit-codes.ts';
import { addFlags } from '../admin/flags.ts';
import { addExamples } from '../admin/help.ts';
import { gather } from '../admin/pages.ts';
import type { Session } from '../admin/session.ts';
import { counted, table } from '../output/table.ts';
import { runDetails } from '../views/run-views.ts';

const AT_ONCE = 20;

type ResumeInput = Parameters<Tickwright['runs']['resume']>[1];

interface Outcome {
  id: string;
  taskId: string | null;
  result: 'resumed' | 'would resume' | 'refused';
  error?: string;
}

function childrenStopping({ status, childId, parts = [] }: RunStep): string[] {
  return status === 'done' ? [] : [childId ?? [], parts.flatMap(childrenStopping)].flat();
}

/** Oldest first, so that a task's runs go on in their order. A child is left to its parent, which resumes it. */
async function findResumable(session: Session, client: Tickwright, filter: JsonObject): Promise<Run[]> {
  const children = new Set<string>();
  const { items } = await gather(session.terminal, async (page) => {
    const found = await client.runs.list({ ...filter, ...page });
    const failed = found.items.filter(({ status }) => status === 'FAILURE' || status === 'PARTIAL');
    for (const { steps, completedSteps } of failed)
      for (const id of steps.filter(({ index }) => index === completedSteps).flatMap(childrenStopping))
        children.add(id);
    return { ...found, items: failed.map((run) => ({ ...run, steps: [] })) };
  });
  return items.filter(({ id }) => !children.has(id)).reverse();
}

/** A call that is unknown only through its child needs no answer once the child has had its own. */
async function countNeedingAnswer(client: Tickwright, runs: Run[]): Promise<number> {
  const unknown = runs.filter(({ outcomeUnknown }) => outcomeUnknown);
  let count = 0;
  for (let first = 0; first < unknown.length; first += AT_ONCE) {
    const whys = await Promise.all(
      unknown.slice(first, first + AT_ONCE).map(({ id }) => client.runs.why(id)),
    );
    count += whys.filter(({ needsResume }) => !needsResume).length;
  }
  return count;
}

async function resumeOne(
  client: Tickwright,
  { id, taskId, completedAt }: Run,
  input: ResumeInput,
): Promise<Outcome> {
  try {
    await client.runs.resume(id, { completedAt: completedAt ?? undefined, ...input });
    return { id, taskId, result: 'resumed' };
  } catch (error) {
    // A bad key or a lost API would fail the rest in the same way.
    if (!(error instanceof TickwrightError) || exitCodeOf(error) >= EXIT.notAllowed) throw error;
    return { id, taskId, result: 'refused', error: error.message };
  }
}

async function resumeMany(
  session: Session,
  filter: JsonObject,
  input: ResumeInput,
  isDryRun: boolean,
): Promise<void> {
  const client = session.client();
  const runs = await findResumable(session, client, filter);
  const unknown = input?.unknownOutcome || isDryRun ? 0 : await countNeedingAnswer(client, runs);
  if (unknown > 0) {
    throw badInput(
      `a step's outcome is unknown in ${counted(unknown, 'run')}; add --unknown-outcome retry to call it again, or skip to go on without it`,
    );
  }
  const items: Outcome[] = isDryRun
    ? runs.map(({ id, taskId }) => ({ id, taskId, result: 'would resume' }))
    : [];
  while (items.length < runs.length) {
    session.terminal.progress(`Resuming: ${items.length} of ${runs.length}`);
    const batch = runs.slice(items.length, items.length + AT_ONCE);
    items.push(...(await Promise.all(batch.map((run) => resumeOne(client, run, input)))));
  }
  const refused = items.filter(({ result }) => result === 'refused').length;
  if (refused > 0) session.exitCode = EXIT.failed;
  await session.show({ items }, () => [
    ...(items.length > 0
      ? table(items, {
          ID: (each) => each.id,
          TASK: (each) => each.taskId,
          RESULT: (each) => each.error ?? each.result,
        })
      : []),
    `${isDryRun ? 'Would resume' : 'Resumed'} ${items.length - refused} of ${counted(items.length, 'run')}.`,
  ]);
}

export function defineResume(command: Command, session: Session): void {
  const { owner, runtime, since, outcomeUnknown } = operations.runs.list.input.shape;
  command.description('Resume a failed run, or each one that fits a filter').argument('[id]');
  const inputOf = addFlags(command, operations.runs.resume.input.shape);
  const filterOf = addFlags(command, { owner, runtime, since, outcomeUnknown });
  command.option('--dry-run', 'With a filter, only lists the runs');
  addExamples(command, 'runs resume RUN', 'runs resume --outcome-unknown --since 2h --unknown-outcome retry');
  command.action(async (id: string | undefined, flags: JsonObject) => {
    const filter = filterOf(flags);
    const hasFilter = Object.keys(filter).length > 0;
    if (id === undefined && hasFilter)
      return resumeMany(session, filter, inputOf(flags), flags.dryRun === true);
    if (id === undefined || hasFilter || flags.dryRun)
      throw badInput("give either a run's id, or a filter such as --since 2h; only a filter takes --dry-run");
    await session.show(await session.client().runs.resume(id, inputOf(flags)), runDetails);
  });
}
