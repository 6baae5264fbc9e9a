import { type SavedTask, type Task, type Why, startLabelOf } from '@tickwright/core';
import { type Columns, cut, fields } from '../output/table.ts';
import { localTime, relativeTime, when } from '../output/times.ts';

export function describePause(paused: Task['paused']): string | undefined {
  const end = paused?.until ? ` until ${when(paused.until)}` : '';
  return paused && `by ${paused.by} at ${when(paused.at)}${end}${paused.reason ? `: ${paused.reason}` : ''}`;
}

export function lastRunOf(
  { lastExecutedAt, lastStatus }: Task,
  show: typeof relativeTime | typeof when,
): string | undefined {
  return lastExecutedAt ? [show(lastExecutedAt), lastStatus].filter(Boolean).join(', ') : undefined;
}

export const taskColumns: Columns<Task> = {
  ID: ({ id }) => id,
  NAME: ({ name }) => cut(name, 40),
  OWNER: ({ owner }) => owner,
  STATUS: ({ status }) => status,
  SCHEDULE: (task) => cut(startLabelOf(task, localTime), 60),
  NEXT: ({ nextRunAt }) => when(nextRunAt),
  LAST: (task) => lastRunOf(task, relativeTime),
};

/** One line on a task after a call that may have changed it. */
export function taskSummary(task: Task | SavedTask): string[] {
  const status = task.paused?.until ? `paused until ${when(task.paused.until)}` : task.status;
  const state = task.nextRunAt ? `next at ${when(task.nextRunAt)}` : status;
  const subject = [task.id, JSON.stringify(task.name)].filter(Boolean).join(' ');
  return [`${'change' in task ? task.change : 'task'} ${subject}: ${state}`];
}

/** That of a run names no task and no tick. */
type Finding = Pick<Why, 'cause' | 'explanation' | 'owner'> & Partial<Why>;

/** What an operator can do about each cause. */
function adviceFor(why: Finding): string | undefined {
  const { cause, reason, owner, taskId, runId, blockedBy } = why;
  switch (cause) {
    case 'task_paused':
      return `tickwright tasks resume ${taskId}`;
    case 'owner_paused':
      return `tickwright owners resume ${owner}`;
    case 'blocked':
      return blockedBy && `tickwright runs get ${blockedBy}`;
    case 'missed':
    case 'skipped':
      // Another run would be refused for the same reason.
      if (reason === 'quota_exceeded') return `tickwright owners get ${owner}`;
      if (reason === 'queue_full') return taskId && `tickwright tasks history ${taskId} --status queued`;
      return taskId && `tickwright tasks run ${taskId}`;
    case 'no_worker':
    case 'queue_paused':
    case 'queued':
      return 'tickwright doctor';
    default:
      return runId && adviceForRun(runId, why);
  }
}

function adviceForRun(id: string, { approvalId, childId, unknownCall, needsResume }: Finding): string {
  if (approvalId) return `tickwright approvals get ${approvalId}  # then approve, or deny`;
  if (childId) return `tickwright runs why ${childId}`;
  if (!unknownCall) return `tickwright runs ${needsResume ? 'resume' : 'get'} ${id}`;
  const { step, part = [] } = unknownCall;
  const parts = part.length > 1 ? `'${JSON.stringify(part)}'` : part[0];
  const call = `--step ${step}${parts === undefined ? '' : ` --part ${parts}`}`;
  return `tickwright runs settle ${id} ${call} --outcome done  # or skip, or retry`;
}

export function whyDetails(why: Finding): string[] {
  return fields({
    Cause: why.cause,
    Why: why.explanation,
    Tick: when(why.tick),
    Run: why.runId,
    Next: when(why.nextRunAt),
    Try: adviceFor(why),
  });
}
