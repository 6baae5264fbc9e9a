import { type Alert, toInstant } from '@tickwright/core';
import { createdAtOf } from '../store/ids.ts';
import type { Store } from '../store/store.ts';
import { instantOrNull, readTask } from '../tasks/task-record.ts';

/** As a script raised it. `data` is JSON, with its times in milliseconds. */
export interface StoredAlert {
  type: Alert['type'];
  data: string;
}

type Times = 'firstTick' | 'lastTick' | 'expiresAt';
type StoredData = Omit<Alert['data'], Times> & Partial<Record<Times, number>>;

export async function messageFor(store: Store, id: string, { type, data }: StoredAlert): Promise<Alert> {
  const { firstTick, lastTick, expiresAt, ...rest } = JSON.parse(data) as StoredData;
  // Scripts do not parse a task's definition, so its name is added here.
  const task = await readTask(store, rest.taskId);
  return {
    type,
    timestamp: toInstant(createdAtOf(id)),
    data: {
      ...rest,
      taskName: task?.definition.name,
      taskKey: task?.record.key,
      firstTick: instantOrNull(firstTick) ?? undefined,
      lastTick: instantOrNull(lastTick) ?? undefined,
      expiresAt: instantOrNull(expiresAt) ?? undefined,
    },
  };
}
