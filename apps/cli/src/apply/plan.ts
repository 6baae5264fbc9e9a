import {
  type Fault,
  type Problem,
  type SavedTask,
  type Task,
  type Tickwright,
  quote,
} from '@tickwright/core';
import { gather } from '../admin/pages.ts';
import type { Terminal } from '../output/terminal.ts';
import { inBatches } from './batches.ts';
import { type Difference, diffTasks } from './diff.ts';
import { type FileTask, type TaskFile, identityOf } from './task-file.ts';

/** What applying would do to one task of the file. */
export interface Entry {
  /** Its path in the file. */
  field: string;
  task: FileTask;
  action: 'create' | 'update' | 'keep';
  id?: string;
  differences: Difference[];
  /** A new task does, and a finished one that a new schedule revives. */
  takesQuota: boolean;
}

export interface Plan {
  entries: Entry[];
  pruned: Task[];
  /** With any of these, nothing may be written. */
  faults: Fault[];
}

export interface Planning {
  client: Tickwright;
  terminal: Terminal;
  prune?: boolean;
  adopt?: boolean;
}

export function faultsIn(field: string, { errors = [], detail }: Problem): Fault[] {
  if (errors.length === 0) return [{ field, message: detail }];
  return errors.map((fault) => ({ ...fault, field: fault.field ? `${field}.${fault.field}` : field }));
}

async function planTask(
  { client, adopt }: Planning,
  task: FileTask,
  field: string,
  reply: SavedTask | Problem,
): Promise<Entry | Fault[]> {
  // The quota is the last thing that the server checks, and pruning may yet make room.
  if ('code' in reply && reply.code !== 'quota_exceeded') return faultsIn(field, reply);
  const planned = 'code' in reply ? undefined : reply;
  const entry = { field, task, differences: [], takesQuota: false };
  if (planned?.change === 'unchanged') return { ...entry, action: 'keep', id: planned.id };
  const { owner, key } = task;
  const [stored] = planned?.change === 'created' ? [] : (await client.tasks.list({ owner, key })).items;
  if (!stored) return { ...entry, action: 'create', takesQuota: true };

  if (stored.set !== task.set && !adopt) {
    const origin = stored.set === undefined ? 'no file made' : `the set ${quote(stored.set)} made`;
    const message = `${quote(key)} is the key of ${stored.id}, which ${origin}; choose another, or take it over with --adopt`;
    return [{ field: `${field}.key`, message }];
  }
  const differences = diffTasks(stored, planned ?? { ...stored, ...task });
  const hasNewTicks = differences.some((each) => /^(on|schedule)\b(?!\.jitter)/.test(each.field));
  const takesQuota = stored.status === 'finished' && hasNewTicks;
  return { ...entry, action: 'update', id: stored.id, differences, takesQuota };
}

async function findPruned({ client, terminal }: Planning, { set, owner, tasks }: TaskFile): Promise<Task[]> {
  const listed = new Set(tasks.map(identityOf));
  const { items } = await gather(terminal, async (page) => {
    const found = await client.tasks.list({ set, owner, ...page });
    return { ...found, items: found.items.filter((task) => !listed.has(identityOf(task))) };
  });
  return items.reverse();
}

/** A dry run checks each task against the quota alone, so their sum is checked here. */
async function checkQuotas(
  { client, terminal }: Planning,
  entries: Entry[],
  pruned: Task[],
): Promise<Fault[]> {
  const needs = new Map<string, { takers: Entry[]; freed: number }>();
  for (const entry of entries.filter(({ takesQuota }) => takesQuota)) {
    const need = needs.get(entry.task.owner) ?? { takers: [], freed: 0 };
    need.takers.push(entry);
    needs.set(entry.task.owner, need);
  }
  for (const { owner, status } of pruned) {
    const need = needs.get(owner);
    if (need && status !== 'finished') need.freed += 1;
  }
  const faults = await inBatches(terminal, 'Checking quotas', [...needs], (batch) =>
    Promise.all(
      batch.map(async ([owner, { takers, freed }]) => {
        const { tasks, taskQuota } = await client.owners.get(owner);
        const firstOver = taskQuota === null ? undefined : takers[Math.max(0, taskQuota - tasks + freed)];
        const message = `${owner} would have ${tasks - freed + takers.length} tasks, over its quota of ${taskQuota}; cancel some, or raise it with "tickwright owners update"`;
        return firstOver ? [{ field: firstOver.field, message }] : [];
      }),
    ),
  );
  return faults.flat();
}

/** Only reads. */
export async function planFile(planning: Planning, file: TaskFile): Promise<Plan> {
  const { client, terminal, prune } = planning;
  const results = await inBatches(terminal, 'Checking', [...file.tasks.entries()], async (batch) => {
    const { items } = await client.tasks.registerBatch({
      tasks: batch.map(([, task]) => task),
      dryRun: true,
    });
    return Promise.all(
      batch.map(([index, task], at) =>
        planTask(planning, task, `tasks[${index}]`, items[at] as SavedTask | Problem),
      ),
    );
  });
  const entries = results.filter((result): result is Entry => !Array.isArray(result));
  const pruned = prune ? await findPruned(planning, file) : [];
  const faults = results.filter((result) => Array.isArray(result)).flat();
  return { entries, pruned, faults: [...faults, ...(await checkQuotas(planning, entries, pruned))] };
}
