import { DAY } from '../input/time.ts';
import { Calendar, type Times, timeAt } from './calendar.ts';
import { type Fields, HOURS, ascending, formatFields, isEvery } from './field.ts';
import { LocalTimes } from './local-times.ts';
import { Memo } from './memo.ts';
import { WallCalendar } from './wall-calendar.ts';
import type { Zone } from './zone.ts';

/** An expression in a zone. It never runs out. Get one from `parseCron`. */
export class Cron extends LocalTimes {
  /** The text that equivalent spellings share, such as `0 7 * * * Asia/Seoul`. It holds no colon. */
  readonly timetable: string;
  readonly timezone: string;
  readonly calendar: Calendar;

  constructor(fields: Fields, zone: Zone) {
    const calendar = new WallCalendar(fields);
    super(calendar, zone, isEvery(HOURS, fields.hours));
    this.timetable = `${formatFields(fields)} ${zone.name}`;
    this.timezone = zone.name;
    this.calendar = calendar;
  }
}

/** The fires of several expressions in one zone, each instant once. Each keeps its own way with clock changes. */
export class CronList extends LocalTimes {
  readonly #crons: readonly Cron[];
  readonly #zone: Zone;

  constructor(crons: readonly Cron[], zone: Zone) {
    super(new MergedCalendar(crons), zone);
    this.#crons = crons;
    this.#zone = zone;
  }

  protected override firstFrom(start: number): number {
    return Math.min(...this.#crons.map((cron) => cron.next(start - 1)));
  }

  protected override lastBefore(end: number): number {
    return Math.max(...this.#crons.map((cron) => cron.previous(end - 1)));
  }

  protected override countOn(day: number, start: number, end: number): number {
    if (!(this.#zone.changeOn(day) ?? this.#zone.changeOn(day - 1))) return super.countOn(day, start, end);
    const to = Math.min(end, (day + 1) * DAY);
    let total = 0;
    for (let fire = this.firstFrom(Math.max(start, day * DAY)); fire < to; fire = this.firstFrom(fire + 1))
      total += 1;
    return total;
  }
}

/** Shared between lists, since one can hold every minute of a day. */
const mergedTimes = new Memo<string, Times>(1000);

class MergedCalendar extends Calendar {
  readonly #crons: readonly Cron[];
  /** The minute and hour fields of each. */
  readonly #clocks: string[];

  constructor(crons: readonly Cron[]) {
    super();
    this.#crons = crons;
    this.#clocks = crons.map(({ timetable }) => timetable.split(' ', 2).join(' '));
  }

  timesOn(day: number): Times {
    const all = this.#crons.map(({ calendar }) => calendar.timesOn(day));
    return mergedTimes.get(this.#clocks.filter((_, index) => all[index]?.length).join(' '), () =>
      ascending(
        all.flatMap((times) => Array.from({ length: times.length }, (_, index) => timeAt(times, index))),
      ),
    );
  }

  seekDay(start: number, direction: 1 | -1): number {
    let day = start;
    while (this.#crons.every(({ calendar }) => calendar.timesOn(day).length === 0)) day += direction;
    return day;
  }
}
