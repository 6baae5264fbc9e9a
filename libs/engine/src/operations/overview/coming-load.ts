import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  DAY,
  HOUR,
  type Load,
  MINUTE,
  SECOND,
  type RepeatingSchedule,
  type Ticks,
  splitTimetable,
  ticksOf,
  toInstant,
} from '@tickwright/core';
import { kindOf, loadWholeTask, membersKey, membersOf } from '@tickwright/state';
import type { Lane } from '../../queues/queues.ts';
import type { Store } from '../../store/store.ts';
import type { Request } from '../request.ts';

const PAGE_SIZE = 250;
const TIMERS_PER_PAGE = 2000;
const LARGEST_SHOWN = 5;

const SLOW = SECOND;

/** With more timetables than a page, or after a slow count, every caller within this time shares one answer. */
const SHARED_FOR = MINUTE;

const shared = new WeakMap<Store, { until: number; load: Promise<Load> }>();

export async function readComingLoad({ store, catalogue }: Request): Promise<Load> {
  const now = store.now();
  const earlier = shared.get(store);
  if (earlier && now < earlier.until) return earlier.load;
  const load = catalogue.pools().then(async (pools) => project(await groupTasks(store, pools), now));
  shared.set(store, { until: now + SHARED_FOR, load });
  let isWorthKeeping = false;
  try {
    isWorthKeeping = (await load).timetables > PAGE_SIZE || store.now() - now > SLOW;
    return await load;
  } finally {
    if (!isWorthKeeping) shared.delete(store);
  }
}

/** The tasks that tick together. */
interface Group {
  schedule: RepeatingSchedule;
  tasks: number;
}

type AddTasks = (name: string, schedule: RepeatingSchedule, tasks: number) => void;

async function groupTasks(store: Store, pools: string[]): Promise<Group[]> {
  const groups = new Map<string, Group>();
  const add: AddTasks = (name, schedule, tasks) =>
    void groups.set(name, { schedule, tasks: (groups.get(name)?.tasks ?? 0) + tasks });
  for (const lane of store.lanesOf(pools)) {
    await addTimetables(store, lane, add);
    await addTasksOnTimers(store, lane, add);
  }
  return [...groups.values()];
}

async function addTimetables(store: Store, { partition, pool }: Lane, add: AddTasks): Promise<void> {
  const timetables = await store.view(partition, (reader) =>
    reader.scored(reader.keys.timetables + pool, { limit: Number.MAX_SAFE_INTEGER }),
  );
  while (timetables.length > 0) {
    const page = timetables.splice(-PAGE_SIZE).map(([name]) => name);
    const sizes = await store.view(partition, (reader) =>
      page.map((name) => reader.count(membersOf(membersKey(reader.keys, pool, name)))),
    );
    page.forEach((name, index) => add(name, splitTimetable(name), sizes[index] ?? 0));
  }
}

async function addTasksOnTimers(store: Store, { partition, pool }: Lane, add: AddTasks): Promise<void> {
  const timers = (range: { min: number; max?: number; limit: number }): Promise<[string, number][]> =>
    store.view(partition, (reader) => reader.scored(reader.keys.timers + pool, range));
  // A task that ticks meanwhile turns up again further on.
  const ids = new Set<string>();
  for (let min = 0; min < Infinity;) {
    const page = await timers({ min, limit: TIMERS_PER_PAGE });
    const last = page[TIMERS_PER_PAGE - 1]?.[1] ?? Infinity;
    const ties =
      last < Infinity ? await timers({ min: last, max: last, limit: Number.MAX_SAFE_INTEGER }) : [];
    for (const [id] of [...page, ...ties]) if (kindOf(id) === 'task') ids.add(id);
    min = last + 1;
  }
  for (const left = [...ids]; left.length > 0;) {
    const page = left.splice(-PAGE_SIZE);
    const tasks = await store.view(partition, (reader) =>
      page.flatMap((id) => loadWholeTask(reader, id) ?? []),
    );
    for (const {
      record,
      definition: { schedule },
    } of tasks)
      if (record.status === 'active' && schedule && !record.isScheduleOver && !('at' in schedule))
        add(ticksOf(schedule).key, schedule, 1);
  }
}

async function project(groups: Group[], now: number): Promise<Load> {
  const ticks = new Map<number, number>();
  const firing: (Group & { next: number })[] = [];
  for (const [index, { schedule, tasks }] of groups.entries()) {
    if (index % PAGE_SIZE === 0) await nextTurn();
    const own = ticksOf(schedule);
    const next = own.next(now) ?? Infinity;
    if (next <= now + DAY) firing.push({ schedule, tasks, next });
    for (const [hour, fires] of firesByHour(own, now))
      ticks.set(hour, (ticks.get(hour) ?? 0) + fires * tasks);
  }
  firing.sort((a, b) => b.tasks - a.tasks || a.next - b.next);
  return {
    tasks: groups.reduce((total, { tasks }) => total + tasks, 0),
    timetables: groups.length,
    // The first and the last are parts of an hour.
    hours: Array.from({ length: DAY / HOUR + 1 }, (_, index) => hourOf(now) + index * HOUR).map((hour) => ({
      from: toInstant(Math.max(hour, now)),
      to: toInstant(Math.min(hour + HOUR, now + DAY)),
      ticks: ticks.get(hour) ?? 0,
    })),
    largest: firing.slice(0, LARGEST_SHOWN).map(({ schedule, tasks, next }) => ({
      description: ticksOf(schedule).describe(),
      timezone: schedule.timezone,
      tasks,
      nextTick: toInstant(next),
    })),
  };
}

/** Goes from hour to hour, so a minutely schedule costs what an hourly one does. */
function* firesByHour(ticks: Ticks, now: number): Generator<[hour: number, fires: number]> {
  for (let fire = ticks.next(now); fire !== undefined && fire <= now + DAY;) {
    const last = Math.min(hourOf(fire) + HOUR - 1, now + DAY);
    yield [hourOf(fire), ticks.count(fire, ticks.previous(last) ?? fire)];
    fire = ticks.next(last);
  }
}

function hourOf(millis: number): number {
  return Math.floor(millis / HOUR) * HOUR;
}
