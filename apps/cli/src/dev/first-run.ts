import { type Run, type TaskInput, type Tickwright, TickwrightError } from '@tickwright/core';
import { readDocument } from '../files/document.ts';

const PATIENCE_MS = 10_000;
const SHOWN_OUTPUT = 200;

export async function readTaskFile(file: string): Promise<TaskInput> {
  const { value } = await readDocument(file, process.stdin);
  if (!value.key) throw new Error(`--task: ${file} needs a "key", or each start would register it again`);
  return value as TaskInput;
}

export function describeRun(run: Run): string[] {
  const { id, status, reason, approvalId, completedSteps, totalSteps, steps } = run;
  return [
    `Run ${id}: ${status}${reason ? ` (${reason})` : ''}, ${completedSteps} of ${totalSteps} steps`,
    ...steps.map(({ index, status, output, error }) => {
      const result = error ?? output;
      const shown = result === undefined ? '' : `: ${JSON.stringify(result).slice(0, SHOWN_OUTPUT)}`;
      return `  step ${index} ${status}${shown}`;
    }),
    ...(approvalId ? [`  To let it go on: npx tickwright approvals approve ${approvalId}`] : []),
  ];
}

/** A tick, or a run from before the restart, may be open already; then that run is the one to show. */
async function startRun(client: Tickwright, taskId: string): Promise<Run> {
  try {
    return await client.tasks.run(taskId);
  } catch (error) {
    if (!(error instanceof TickwrightError && error.code === 'conflict')) throw error;
    const [newest] = (await client.tasks.history(taskId, { limit: 1 })).items;
    if (!newest) throw error;
    return newest;
  }
}

async function runNow(client: Tickwright, taskId: string): Promise<string[]> {
  const { id } = await startRun(client, taskId);
  const run = await client.runs.wait(id, { timeout: `${PATIENCE_MS}ms` });
  return describeRun(run);
}

/** Registers a task, runs it once, and gives the lines that tell what came of it. */
export async function registerAndRun(client: Tickwright, input: TaskInput): Promise<string[]> {
  const task = await client.tasks.register(input);
  const next = task.nextRunAt ? `, next at ${task.nextRunAt}` : '';
  return [`Task ${task.id}: ${JSON.stringify(task.name)}${next}`, ...(await runNow(client, task.id))];
}
