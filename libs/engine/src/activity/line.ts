import { type Activity, type JsonObject, toInstant } from '@tickwright/core';

/** One activity as store/lua/activity.lua writes it. What it lacks is empty text. */
export interface Line {
  type: string;
  owner: string;
  runtime: string;
  taskId: string;
  runId: string;
  slot: string;
  fields: string;
  summary: string;
}

export function parseLine(text: string): Line {
  const [type = '', owner = '', runtime = '', taskId = '', runId = '', slot = '', fields = '', summary = ''] =
    text.split('\t');
  return { type, owner, runtime, taskId, runId, slot, fields, summary };
}

/** Each follower gets an object of its own, which its listener may change freely. */
export function toActivity(line: Line, entry: string, id: string): Activity {
  const { type, owner, runtime, taskId, runId, slot, fields, summary } = line;
  const [step, part] = slot.split('.');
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
