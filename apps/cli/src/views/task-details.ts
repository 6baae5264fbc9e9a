import { type Task, labelOf, ticksOf } from '@tickwright/core';
import { fields } from '../output/table.ts';
import { localTime, when } from '../output/times.ts';
import { describePause, lastRunOf } from './task-views.ts';

export function taskDetails(task: Task): string[] {
  const { startAt, endAt, maxRuns, jitter } = task.schedule ?? {};
  const { routine } = task;
  const ticks = ticksOf(task.schedule);
  return [
    ...fields({
      Task: task.id,
      Name: task.name,
      Description: task.description,
      Key: task.key,
      Set: task.set,
      Owner: task.owner,
      Runtime: task.runtime,
      Routine: typeof routine === 'string' ? routine : undefined,
      Input: task.input && JSON.stringify(task.input),
      Status: task.status,
      Paused: describePause(task.paused),
      Schedule: task.schedule
        ? labelOf(task.schedule, localTime) + (ticks.repeats ? ` (${ticks.describe()})` : '')
        : 'none',
      On: task.on && JSON.stringify(task.on),
      Starts: when(startAt),
      Ends: when(endAt),
      'Most runs': maxRuns,
      Jitter: jitter,
      Overlap: task.overlap,
      'Catch-up': task.catchUp,
      'Run timeout': task.runTimeout,
      State: task.state && JSON.stringify(task.state),
      Next: when(task.nextRunAt),
      Last: lastRunOf(task, when),
      Created: when(task.createdAt),
    }),
    ...(typeof routine === 'string'
      ? []
      : ['', ...routine.map((step, index) => `Step ${index}  ${JSON.stringify(step)}`)]),
    ...(task.onFailure ?? []).map((step, index) => `On failure ${index}  ${JSON.stringify(step)}`),
  ];
}
