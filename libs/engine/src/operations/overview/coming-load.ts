import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  DAY,
  HOUR,
  type Load,
  MINUTE,
  type RepeatingSchedule,
  SECOND,
  type Schedule,
  type Ticks,
  splitTimetable,
  ticksOf,
  toInstant,
} from '@tickwright/core';
import {
  type Overrides,
  kindOf,
  loadOverrides,
  loadWholeTask,
  membersKey,
  membersOf,
} from '@tickwright/state';
import type { Lane } from '../../queues/queues.ts';
import type { Store } from '../../store/store.ts';
import type { Request } from '../request.ts';
import { type Outlook, outlookOf } from './outlook.ts';

// Most tasks run at every tick of their timetable, and are only counted. The others are read: those that are on a
// timer, that have bounds, or whose owner is paused.

const PAGE_SIZE = 250;
const IDS_PER_PAGE = 2000;
const LARGEST_SHOWN = 5;

const SLOW = SECOND;

/** With more timetables than a page, or after a slow count, every caller within this time shares one answer. */
const SHARED_FOR = MINUTE;

const shared = new WeakMap<Store, { until: number; load: Promise<Load> }>();

export async function readComingLoad({ store, catalogue }: Request): Promise<Load> {
  const now = store.now();
  const earlier = shared.get(store);
  if (earlier && now < earlier.until) return earlier.load;
  const load = catalogue.pools().then((pools) => countLoad(store, pools, now));
  shared.set(store, { until: now + SHARED_FOR, load });
  let isWorthKeeping = false;
  try {
    isWorthKeeping = (await load).timetables > PAGE_SIZE || store.now() - now > SLOW;
    return await load;
  } finally {
    if (!isWorthKeeping) shared.delete(store);
  }
}

async function countLoad(store: Store, pools: string[], now: number): Promise<Load> {
  const forecast = new Forecast(now);
  const members = new Map<string, number>();
  const addMembers = (timetable: string, count: number): void =>
    void members.set(timetable, (members.get(timetable) ?? 0) + count);
  for (const lane of store.lanesOf(pools)) await countMembers(store, lane, addMembers);

  for (const partition of store.allPartitions()) {
    for (const ids = await findTasksToRead(store, partition, pools, now + DAY); ids.length > 0;) {
      const page = ids.splice(-PAGE_SIZE);
      const tasks = await store.view(partition, (reader) =>
        page
          .flatMap((id) => loadWholeTask(reader, id) ?? [])
          .map((task) => ({ task, owner: loadOverrides(reader, task.record.owner) })),
      );
      for (const { task, owner } of tasks) {
        const { status, timetable } = task.record;
        if (status === 'active' && timetable) addMembers(timetable, -1);
        if (task.definition.schedule)
          forecast.add(task.definition.schedule, outlookOf(store, task, owner), 1);
      }
    }
  }

  for (const [index, [timetable, tasks]] of [...members].entries()) {
    if (index % PAGE_SIZE === 0) await nextTurn();
    if (tasks > 0) forecast.add(splitTimetable(timetable), { after: now, most: Infinity }, tasks);
  }
  return forecast.show();
}

async function countMembers(
  store: Store,
  { partition, pool }: Lane,
  add: (timetable: string, count: number) => void,
): Promise<void> {
  const timetables = await store.view(partition, (reader) =>
    reader.scored(reader.keys.timetables + pool, { limit: Number.MAX_SAFE_INTEGER }),
  );
  while (timetables.length > 0) {
    const page = timetables.splice(-PAGE_SIZE).map(([name]) => name);
    const sizes = await store.view(partition, (reader) =>
      page.map((name) => reader.count(membersOf(membersKey(reader.keys, pool, name)))),
    );
    page.forEach((name, index) => add(name, sizes[index] ?? 0));
  }
}

async function findTasksToRead(
  store: Store,
  partition: number,
  pools: string[],
  end: number,
): Promise<string[]> {
  const keys = store.keys(partition);
  const owners = await store.view(partition, (reader) => [...reader.fields(keys.owners)]);
  const paused = owners.filter(([, json]) => (JSON.parse(json) as Overrides).paused);
  const ids = new Set<string>();
  for (const key of [keys.boundedTasks, ...paused.map(([owner]) => keys.ownerTasks + owner)]) {
    for (let last: string | undefined = ''; last !== undefined;) {
      const range = { min: `(${last}`, limit: IDS_PER_PAGE };
      const page: string[] = await store.view(partition, (reader) => reader.members(key, range));
      for (const id of page) ids.add(id);
      last = page[IDS_PER_PAGE - 1];
    }
  }
  for (const pool of pools) {
    const timers = (min: number, max: number, limit: number): Promise<[string, number][]> =>
      store.view(partition, (reader) => reader.scored(keys.timers + pool, { min, max, limit }));
    for (let min = 0; min <= end;) {
      const page = await timers(min, end, IDS_PER_PAGE);
      const last = page[IDS_PER_PAGE - 1]?.[1];
      const ties = last === undefined ? [] : await timers(last, last, Number.MAX_SAFE_INTEGER);
      for (const [id] of [...page, ...ties]) if (kindOf(id) === 'task') ids.add(id);
      min = (last ?? end) + 1;
    }
  }
  return [...ids];
}

/** The tasks that tick together. */
interface Timetable {
  schedule: RepeatingSchedule;
  tasks: number;
  next: number;
}

type FiresByHour = [hour: number, fires: number][];

/** Adds up the ticks that will run in the day from `now`. */
class Forecast {
  readonly #now: number;
  readonly #ticksByHour = new Map<number, number>();
  readonly #timetables = new Map<string, Timetable>();
  /** Many tasks have the same coming ticks, though their bounds differ. */
  readonly #known = new Map<string, FiresByHour>();
  #tasks = 0;

  constructor(now: number) {
    this.#now = now;
  }

  add(schedule: Schedule, { after, most }: Outlook, tasks: number): void {
    const ticks = ticksOf(schedule);
    const first = most > 0 ? ticks.next(after) : undefined;
    if (first === undefined || first > this.#now + DAY) return;
    const last = ticks.previous(this.#now + DAY) ?? first;
    const name = ticks.timetable ?? ticks.key;
    const key = [name, first, last, most].join(' ');
    const hours = this.#known.get(key) ?? firesByHour(ticks, first, last, most);
    if (ticks.timetable) this.#known.set(key, hours);

    this.#tasks += tasks;
    for (const [hour, fires] of hours)
      this.#ticksByHour.set(hour, (this.#ticksByHour.get(hour) ?? 0) + fires * tasks);
    if ('at' in schedule) return;
    const { tasks: others = 0, next = first } = this.#timetables.get(name) ?? {};
    this.#timetables.set(name, { schedule, tasks: others + tasks, next: Math.min(next, first) });
  }

  show(): Load {
    const now = this.#now;
    const ranking = [...this.#timetables.values()].sort((a, b) => b.tasks - a.tasks || a.next - b.next);
    return {
      tasks: this.#tasks,
      timetables: ranking.length,
      // The first and the last are parts of an hour.
      hours: Array.from({ length: DAY / HOUR + 1 }, (_, index) => hourOf(now) + index * HOUR).map((hour) => ({
        from: toInstant(Math.max(hour, now)),
        to: toInstant(Math.min(hour + HOUR, now + DAY)),
        ticks: this.#ticksByHour.get(hour) ?? 0,
      })),
      largest: ranking.slice(0, LARGEST_SHOWN).map(({ schedule, tasks, next }) => ({
        description: ticksOf(schedule).describe(),
        timezone: schedule.timezone,
        tasks,
        nextTick: toInstant(next),
      })),
    };
  }
}

/** Goes from hour to hour, so a minutely schedule costs what an hourly one does. */
function firesByHour(ticks: Ticks, first: number, last: number, most: number): FiresByHour {
  const hours: FiresByHour = [];
  for (let fire = first, left = most; fire <= last && left > 0;) {
    const end = Math.min(hourOf(fire) + HOUR - 1, last);
    const fires = Math.min(left, ticks.count(fire, ticks.previous(end) ?? fire));
    hours.push([hourOf(fire), fires]);
    left -= fires;
    fire = ticks.next(end) ?? Infinity;
  }
  return hours;
}

function hourOf(millis: number): number {
  return Math.floor(millis / HOUR) * HOUR;
}
