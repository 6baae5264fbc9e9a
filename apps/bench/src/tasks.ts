import { HOUR, MINUTE, type Routine, type TaskInput, type Tickwright } from '@tickwright/core';

export const RUNTIME = 'agent:bench';
export const ZONE = 'Asia/Seoul';
const ZONE_OFFSET = 9 * HOUR;
const TASKS_PER_OWNER = 10;

/** The first whole minute that leaves `lead` milliseconds to set up. */
export function tickAfter(lead: number): number {
  return Math.ceil((Date.now() + lead) / MINUTE) * MINUTE;
}

/** A cron that fires at `tick`. Each variant adds other hours, which makes it a timetable of its own. */
export function cronAt(tick: number, variant = 0): string {
  const local = new Date(tick + ZONE_OFFSET);
  const offsets = Array.from({ length: 20 }, (_, bit) => bit + 1).filter(
    (offset) => variant & (1 << (offset - 1)),
  );
  const hours = [0, ...offsets].map((offset) => (local.getUTCHours() + offset) % 24);
  return `${local.getUTCMinutes()} ${hours.join(',')} * * *`;
}

export function digestTask(index: number, cron: string, routine?: Routine): TaskInput {
  const user = `u${Math.floor(index / TASKS_PER_OWNER)}`;
  return {
    name: `Morning digest ${index}`,
    owner: `user:${user}`,
    runtime: RUNTIME,
    schedule: { cron, timezone: ZONE },
    routine: routine ?? [
      { tool: 'news.fetch', params: { topic: `topic-${index}` } },
      { tool: 'summarise', params: { text: '$step.0.result' } },
      { tool: 'send', params: { to: user, body: '$step.1.result' } },
    ],
  };
}

/** Returns the tasks' ids. */
export async function registerAll(
  client: Tickwright,
  count: number,
  taskAt: (index: number) => TaskInput,
): Promise<string[]> {
  const ids: string[] = [];
  while (ids.length < count) {
    const tasks = Array.from({ length: Math.min(1000, count - ids.length) }, (_, offset) =>
      taskAt(ids.length + offset),
    );
    for (const item of (await client.tasks.registerBatch({ tasks })).items) {
      if ('code' in item) throw new Error(`a task was refused: ${item.detail}`);
      ids.push(item.id);
    }
  }
  return ids;
}
