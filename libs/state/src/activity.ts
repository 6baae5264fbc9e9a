import { type Activity, type JsonObject, toInstant } from '@tickwright/core';
import type { Change } from './change/change.ts';

// The activity of one commit is one entry of a capped stream, with a line of tab-separated text for each.

/** What it lacks is empty text. */
export interface ActivityLine {
  type: string;
  owner: string;
  runtime: string;
  taskId: string;
  runId: string;
  /** A step's path. */
  step: string;
  /** More fields, as a JSON object. */
  fields: string;
  /** The start of an output's JSON. */
  summary: string;
}

/** The owner and the runtime decide who may see an activity. */
interface Audience {
  owner: string;
  runtime: string;
}

export function emit(
  change: Change,
  type: string,
  { owner, runtime }: Audience,
  { taskId = '', runId = '', step = '', fields = '', summary = '' }: Partial<ActivityLine> = {},
): void {
  change.activity.push([type, owner, runtime, taskId, runId, step, fields, summary].join('\t'));
}

export function writeActivity(change: Change): void {
  const { activity, keys, settings } = change;
  if (activity.length > 0)
    change.send(
      'STREAMADD',
      keys.activity,
      keys.activityMeta,
      String(settings.activityBytes),
      activity.join('\n'),
    );
}

/** Small, because one entry may hold the activity of a whole batch. */
const EXPIRY_PAGE = 20;

/** Drops a page of activity that is past its age, and says whether there may be more. The newest entry stays. */
export function expireActivity(change: Change): boolean {
  const { keys, settings, now } = change;
  const page = [keys.activity, String(Math.max(0, now - settings.activityAge)), String(EXPIRY_PAGE)];
  const expired = change.peek(() => change.count(['STREAMAGED', ...page]));
  if (expired > 0) change.send('STREAMEXPIRE', ...page, keys.activityMeta);
  return expired === EXPIRY_PAGE;
}

export function parseActivityLine(text: string): ActivityLine {
  const [type = '', owner = '', runtime = '', taskId = '', runId = '', step = '', fields = '', summary = ''] =
    text.split('\t');
  return { type, owner, runtime, taskId, runId, step, fields, summary };
}

/** Each follower gets an object of its own, which its listener may change freely. */
export function toActivity(line: ActivityLine, entry: string, id: string): Activity {
  const { type, owner, runtime, taskId, runId, fields, summary } = line;
  const [step, part] = line.step.split('.');
  return {
    id,
    type,
    at: toInstant(parseInt(entry)),
    owner,
    runtime,
    ...(taskId && { taskId }),
    ...(runId && { runId }),
    ...(step && { step: Number(step) }),
    ...(part && { part: Number(part) }),
    ...(fields && (JSON.parse(fields) as JsonObject)),
    ...(summary && { summary }),
  };
}
