import { type Task, describeCron } from '@tickwright/core';
import { fields } from '../output/table.ts';
import { when } from '../output/times.ts';
import { describePause, lastRunOf, scheduleOf } from './task-views.ts';

export function taskDetails(task: Task): string[] {
  const { cron, startAt, endAt, maxRuns, jitter } = task.schedule;
  return [
    ...fields({
      Task: task.id,
      Name: task.name,
      Description: task.description,
      Key: task.key,
      Set: task.set,
      Owner: task.owner,
      Runtime: task.runtime,
      Status: task.status,
      Paused: describePause(task.paused),
      Schedule: cron === undefined ? scheduleOf(task) : `${scheduleOf(task)} (${describeCron(cron)})`,
      Starts: when(startAt),
      Ends: when(endAt),
      'Most runs': maxRuns,
      Jitter: jitter,
      Overlap: task.overlap,
      'Catch-up': task.catchUp,
      Next: when(task.nextRunAt),
      Last: lastRunOf(task, when),
      Created: when(task.createdAt),
    }),
    '',
    ...task.routine.map((step, index) => `Step ${index}  ${JSON.stringify(step)}`),
  ];
}
