import {
  type Run,
  type TaskInput,
  type Tickwright,
  TickwrightError,
  isOpen,
  openChildrenOf,
} from '@tickwright/core';
import { readDocument } from '../files/document.ts';
import { shownStatus } from '../views/shown-status.ts';

const PATIENCE_MS = 10_000;
const LOOK_EVERY_MS = 100;
const SHOWN_OUTPUT = 200;

export async function readTaskFile(file: string): Promise<TaskInput> {
  const { value } = await readDocument(file, process.stdin);
  if (!value.key) throw new Error(`--task: ${file} needs a "key", or each start would register it again`);
  return value as TaskInput;
}

export function describeRun(run: Run, approvalId = run.approvalId): string[] {
  const { id, status, reason, completedSteps, totalSteps, steps } = run;
  return [
    `Run ${id}: ${status}${reason ? ` (${reason})` : ''}, ${completedSteps} of ${totalSteps} steps`,
    ...steps.map((step) => {
      const result = step.error ?? step.output;
      const shown = result === undefined ? '' : `: ${JSON.stringify(result).slice(0, SHOWN_OUTPUT)}`;
      return `  step ${step.index} ${shownStatus(run, step)}${shown}`;
    }),
    ...(approvalId ? [`  To let it go on: npx tickwright approvals approve ${approvalId}`] : []),
  ];
}

/** A tick, or a run from before the restart, may be open already; then that run is the one to show. */
async function startRun(client: Tickwright, taskId: string): Promise<{ run: Run; isNew: boolean }> {
  try {
    return { run: await client.tasks.run(taskId), isNew: true };
  } catch (error) {
    if (!(error instanceof TickwrightError && error.code === 'conflict')) throw error;
    const [newest] = (await client.tasks.history(taskId, { limit: 1 })).items;
    if (!newest) throw error;
    return { run: newest, isNew: false };
  }
}

/** The first approval that the run, or a run below it, waits for. */
async function findApproval(client: Tickwright, run: Run): Promise<string | undefined> {
  if (run.approvalId) return run.approvalId;
  for (const id of openChildrenOf(run.steps)) {
    const found = await findApproval(client, await client.runs.get(id));
    if (found) return found;
  }
  return undefined;
}

/** Whether the run will not go on by itself before `time`. */
async function isParkedPast(client: Tickwright, run: Run, time: number): Promise<boolean> {
  if (run.status !== 'WAITING') return false;
  if (run.reason !== 'child') return Date.parse(run.waitingUntil ?? '') > time;
  for (const id of openChildrenOf(run.steps))
    if (await isParkedPast(client, await client.runs.get(id), time)) return true;
  return false;
}

async function runNow(client: Tickwright, taskId: string): Promise<string[]> {
  const started = await startRun(client, taskId);
  let { run } = started;
  const deadline = Date.now() + PATIENCE_MS;
  while (isOpen(run.status) && Date.now() < deadline && !(await isParkedPast(client, run, deadline)))
    run = await client.runs.wait(run.id, { timeout: `${LOOK_EVERY_MS}ms` });
  const lines = describeRun(run, await findApproval(client, run));
  if (started.isNew) return lines;
  const cancel = isOpen(run.status) ? `npx tickwright runs cancel ${run.id} && ` : '';
  return [
    ...lines,
    '  That run was open already, and kept the routine that it began with.',
    `  To run the file as it is now: ${cancel}npx tickwright tasks run ${taskId}`,
  ];
}

/** Registers a task, runs it once, and gives the lines that tell what came of it. */
export async function registerAndRun(client: Tickwright, input: TaskInput): Promise<string[]> {
  const task = await client.tasks.register(input);
  const next = task.nextRunAt ? `, next at ${task.nextRunAt}` : '';
  return [`Task ${task.id}: ${JSON.stringify(task.name)}${next}`, ...(await runNow(client, task.id))];
}
