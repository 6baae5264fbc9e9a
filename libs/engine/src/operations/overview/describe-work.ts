import {
  type Reader,
  kindOf,
  loadBody,
  loadEnvelope,
  loadRun,
  loadWholeTask,
  partitionOfId,
  peekRow,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';

/** What a person calls the work behind an id. */
export interface WorkDescription {
  name: string;
  owner: string;
}

/** A job holds only ids, so that a storm pays nothing for names. Undefined for what is gone, and for alerts and limits. */
export async function describeWork(store: Store, id: string): Promise<WorkDescription | undefined> {
  const describe = DESCRIBERS.get(kindOf(id));
  if (!describe || !store.holds(kindOf(id), id)) return undefined;
  return store.view(partitionOfId(id), (reader) => describe(reader, id));
}

const DESCRIBERS = new Map([
  ['task', describeTask],
  ['run', describeRun],
  ['rewake', describeRewake],
]);

function describeTask(reader: Reader, id: string): WorkDescription | undefined {
  const task = loadWholeTask(reader, id);
  return task && { name: task.definition.name, owner: task.record.owner };
}

function describeRun(reader: Reader, id: string): WorkDescription | undefined {
  const [open, row, body] = [loadRun(reader, id), peekRow(reader, id), loadBody(reader, id)];
  const taskId = open?.taskId ?? row.taskId;
  if (taskId) return describeTask(reader, taskId);
  return body && { name: body.tool ?? open?.rare.routine?.name ?? 'A run with no task', owner: body.owner };
}

function describeRewake(reader: Reader, id: string): WorkDescription | undefined {
  const envelope = loadEnvelope(reader, id);
  return envelope && { name: `Rewake of ${envelope.hookId}`, owner: envelope.owner };
}
