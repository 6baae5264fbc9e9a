import { DAY } from '../input/time.ts';
import {
  CALENDAR_CYCLE_DAYS,
  Calendar,
  ClockTimes,
  NO_TIMES,
  type Times,
  smallestGapIn,
  timeAt,
} from './calendar.ts';
import { DAYS, type Fields, MONTHS, WEEKDAYS, isEvery } from './field.ts';
import { Memo } from './memo.ts';
import { dayOf } from './zone.ts';

const fewestDaysApart = new Memo<string, number>(1000);

/** The days and times of one expression. */
export class WallCalendar extends Calendar {
  readonly #fields: Fields;
  readonly #times: Times;

  constructor(fields: Fields) {
    super();
    this.#fields = fields;
    this.#times = new ClockTimes(fields.hours, fields.minutes);
  }

  timesOn(day: number): Times {
    return this.#firesOn(day) ? this.#times : NO_TIMES;
  }

  override smallestGap(): number {
    const overnight = this.#fewestDaysApart() * DAY + timeAt(this.#times, 0) - timeAt(this.#times, -1);
    return Math.min(overnight, smallestGapIn(this.#times));
  }

  #fewestDaysApart(): number {
    const { days, months, weekdays } = this.#fields;
    return fewestDaysApart.get([days, months, weekdays].join(' '), () => {
      let fewest = Infinity;
      for (let day = this.seekDay(0, 1); fewest > 1 && day < CALENDAR_CYCLE_DAYS;) {
        const following = this.seekDay(day + 1, 1);
        fewest = Math.min(fewest, following - day);
        day = following;
      }
      return fewest;
    });
  }

  /** Ends within eight years, since the gate refuses an expression that never fires. */
  seekDay(start: number, direction: 1 | -1): number {
    let day = start;
    while (!this.#firesOn(day)) {
      const date = new Date(day * DAY);
      if (Number.isNaN(date.getTime())) throw new RangeError('the time is outside the calendar');
      const month = date.getUTCMonth();
      if (this.#fields.months.includes(month + 1)) day += direction;
      else day = dayOf(direction > 0 ? date.setUTCMonth(month + 1, 1) : date.setUTCDate(0));
    }
    return day;
  }

  #firesOn(day: number): boolean {
    const { days, months, weekdays } = this.#fields;
    const isAnyDate = isEvery(DAYS, days);
    const isAnyWeekday = isEvery(WEEKDAYS, weekdays);
    if (isAnyDate && isAnyWeekday && isEvery(MONTHS, months)) return true;
    const date = new Date(day * DAY);
    if (!months.includes(date.getUTCMonth() + 1)) return false;
    const isDate = days.includes(date.getUTCDate());
    const isWeekday = weekdays.includes(date.getUTCDay());
    return isAnyDate || isAnyWeekday ? isDate && isWeekday : isDate || isWeekday;
  }
}
