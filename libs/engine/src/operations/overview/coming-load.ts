import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  type Cron,
  DAY,
  HOUR,
  type Load,
  MINUTE,
  describeCron,
  parseTimetable,
  toInstant,
} from '@tickwright/core';
import { membersKey, membersOf } from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import type { Request } from '../request.ts';

const PAGE_SIZE = 250;
const LARGEST_SHOWN = 5;

/** With more timetables than a page, every caller within this time shares one answer. */
const SHARED_FOR = MINUTE;

const shared = new WeakMap<Store, { until: number; load: Promise<Load> }>();

export async function readComingLoad({ store, catalogue }: Request): Promise<Load> {
  const now = store.now();
  const earlier = shared.get(store);
  if (earlier && now < earlier.until) return earlier.load;
  const load = catalogue.pools().then(async (pools) => project(await countMembers(store, pools), now));
  shared.set(store, { until: now + SHARED_FOR, load });
  let isWorthKeeping = false;
  try {
    isWorthKeeping = (await load).timetables > PAGE_SIZE;
    return await load;
  } finally {
    if (!isWorthKeeping) shared.delete(store);
  }
}

/** Each timetable's number of tasks, over all lanes. */
async function countMembers(store: Store, pools: string[]): Promise<Map<string, number>> {
  const members = new Map<string, number>();
  for (const { partition, pool } of store.lanesOf(pools)) {
    const timetables = await store.view(partition, (reader) =>
      reader.scored(reader.keys.timetables + pool, { limit: Number.MAX_SAFE_INTEGER }),
    );
    while (timetables.length > 0) {
      const page = timetables.splice(-PAGE_SIZE).map(([name]) => name);
      const sizes = await store.view(partition, (reader) =>
        page.map((name) => reader.count(membersOf(membersKey(reader.keys, pool, name)))),
      );
      page.forEach((name, index) => members.set(name, (members.get(name) ?? 0) + (sizes[index] ?? 0)));
    }
  }
  return members;
}

async function project(members: Map<string, number>, now: number): Promise<Load> {
  const ticks = new Map<number, number>();
  const firing: { cron: Cron; tasks: number; next: number }[] = [];
  for (const [index, [name, tasks]] of [...members].entries()) {
    if (index % PAGE_SIZE === 0) await nextTurn();
    const cron = parseTimetable(name);
    const next = cron.next(now);
    if (next <= now + DAY) firing.push({ cron, tasks, next });
    for (const [hour, fires] of firesByHour(cron, now))
      ticks.set(hour, (ticks.get(hour) ?? 0) + fires * tasks);
  }
  firing.sort((a, b) => b.tasks - a.tasks || a.next - b.next);
  return {
    tasks: [...members.values()].reduce((total, tasks) => total + tasks, 0),
    timetables: members.size,
    // The first and the last are parts of an hour.
    hours: Array.from({ length: DAY / HOUR + 1 }, (_, index) => hourOf(now) + index * HOUR).map((hour) => ({
      from: toInstant(Math.max(hour, now)),
      to: toInstant(Math.min(hour + HOUR, now + DAY)),
      ticks: ticks.get(hour) ?? 0,
    })),
    largest: firing.slice(0, LARGEST_SHOWN).map(({ cron: { timetable, timezone }, tasks, next }) => ({
      description: describeCron(timetable.slice(0, -timezone.length)),
      timezone,
      tasks,
      nextTick: toInstant(next),
    })),
  };
}

/** Goes from hour to hour, so a minutely schedule costs what an hourly one does. */
function* firesByHour(cron: Cron, now: number): Generator<[hour: number, fires: number]> {
  for (let fire = cron.next(now); fire <= now + DAY;) {
    const last = Math.min(hourOf(fire) + HOUR - 1, now + DAY);
    yield [hourOf(fire), cron.count(fire, last)];
    fire = cron.next(last);
  }
}

function hourOf(millis: number): number {
  return Math.floor(millis / HOUR) * HOUR;
}
