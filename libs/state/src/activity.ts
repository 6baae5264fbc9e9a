import { type Activity, type JsonObject, toInstant } from '@tickwright/core';
import { innermostName } from '@tickwright/runtime';
import type { Change } from './change/change.ts';

// The activity of one commit goes into a capped stream, as a line of tab-separated text for each. An entry that is one
// owner's alone is charged to that owner, and in a full stream an owner with more than its share gives way first.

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
  const line = [type, owner, runtime, taskId, runId, step, fields, summary].join('\t');
  const lines = change.activity.get(owner);
  if (lines) lines.push(line);
  else change.activity.set(owner, [line]);
  change.activityBytes += line.length;
}

/** An owner with less than this in a commit shares an entry with the others, so that a storm needs few. */
const OWN_ENTRY_FROM = 4096;
/** This bounds a follower's page. */
const LONGEST_ENTRY = 64 * 1024;

/** The keys that go with the stream, as its commands take them. */
function recordsOf({ keys }: Change): string[] {
  return [keys.activityMeta, keys.activityOwners, keys.activityThinned, keys.activityEntries];
}

export function writeActivity(change: Change): void {
  const shared: string[] = [];
  for (const [owner, lines] of change.activity) {
    if (change.activity.size === 1 || lines.reduce((sum, line) => sum + line.length, 0) >= OWN_ENTRY_FROM)
      addEntries(change, owner, lines);
    else shared.push(...lines);
  }
  addEntries(change, '', shared);
}

function addEntries(change: Change, owner: string, lines: string[]): void {
  const { keys, settings } = change;
  for (let first = 0, end = 0; first < lines.length; first = end) {
    for (let length = 0; end < lines.length && length < LONGEST_ENTRY; end += 1)
      length += lines[end]?.length ?? 0;
    const text = lines.slice(first, end).join('\n');
    change.send(
      'STREAMADD',
      keys.activity,
      String(settings.activityBytes),
      text,
      owner,
      ...recordsOf(change),
    );
  }
}

/** Small, because one entry may hold the activity of a whole batch. */
const EXPIRY_PAGE = 20;

/** Drops a page of activity that is past its age, and says whether there may be more. The newest entry stays. */
export function expireActivity(change: Change): boolean {
  const { keys, settings, now } = change;
  const page = [keys.activity, String(Math.max(0, now - settings.activityAge)), String(EXPIRY_PAGE)];
  const expired = change.peek(() => change.count(['STREAMAGED', ...page]));
  if (expired > 0) change.send('STREAMEXPIRE', ...page, ...recordsOf(change));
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
  const [step, part = ''] = line.step.split('.');
  const name = innermostName(line.step);
  return {
    id,
    type,
    at: toInstant(parseInt(entry)),
    owner,
    runtime,
    ...(taskId && { taskId }),
    ...(runId && { runId }),
    ...(step && { step: Number(step) }),
    ...(/^\d/.test(part) && { part: parseInt(part) }),
    ...(name && { name }),
    ...(fields && (JSON.parse(fields) as JsonObject)),
    ...(summary && { summary }),
  };
}

/** An entry's id is its time, a dash and a sequence number. */
export function isBefore(a: string, b: string): boolean {
  const sequenceOf = (id: string): number => Number(id.slice(id.indexOf('-') + 1));
  return (parseInt(a) - parseInt(b) || sequenceOf(a) - sequenceOf(b)) < 0;
}
