import { DAY, HOUR, MINUTE } from '../input/time.ts';
import { DAYS, type Fields, MONTHS, type Values, WEEKDAYS, isEvery } from './field.ts';
import { Memo } from './memo.ts';
import { dayOf } from './zone.ts';

/** Dates and weekdays line up again after 28 years. */
const CALENDAR_CYCLE_DAYS = 28 * 365.25;

const fewestDaysApart = new Memo<string, number>(1000);

/** An expression's times on a clock that never changes. A wall time is counted as if it were UTC. */
export class WallCalendar {
  readonly #fields: Fields;
  readonly #timesPerDay: number;

  constructor(fields: Fields) {
    this.#fields = fields;
    this.#timesPerDay = fields.hours.length * fields.minutes.length;
  }

  firstFrom(wall: number): number {
    const today = dayOf(wall);
    const passed = this.#timesBefore(wall - today * DAY);
    const day = this.#seekDay(passed < this.#timesPerDay ? today : today + 1, 1);
    return day * DAY + this.#timeOfDay(day === today ? passed : 0);
  }

  lastBefore(wall: number): number {
    const today = dayOf(wall);
    const passed = this.#timesBefore(wall - today * DAY);
    const day = this.#seekDay(passed > 0 ? today : today - 1, -1);
    return day * DAY + this.#timeOfDay((day === today ? passed : this.#timesPerDay) - 1);
  }

  /** How many times lie from `from` up to, but not including, `to`. */
  count(from: number, to: number): number {
    let total = 0;
    for (let day = dayOf(from); from < to && day * DAY < to; day++) {
      if (this.#firesOn(day))
        total += this.#timesBefore(to - day * DAY) - this.#timesBefore(from - day * DAY);
    }
    return total;
  }

  smallestGap(): number {
    const last = this.#timesPerDay - 1;
    let gap = this.#fewestDaysApart() * DAY + this.#timeOfDay(0) - this.#timeOfDay(last);
    for (let index = 0; index < last; index++) {
      gap = Math.min(gap, this.#timeOfDay(index + 1) - this.#timeOfDay(index));
    }
    return gap;
  }

  #fewestDaysApart(): number {
    const { days, months, weekdays } = this.#fields;
    return fewestDaysApart.get([days, months, weekdays].join(' '), () => {
      let fewest = Infinity;
      for (let day = this.#seekDay(0, 1); fewest > 1 && day < CALENDAR_CYCLE_DAYS;) {
        const following = this.#seekDay(day + 1, 1);
        fewest = Math.min(fewest, following - day);
        day = following;
      }
      return fewest;
    });
  }

  #timeOfDay(index: number): number {
    const { hours, minutes } = this.#fields;
    const hour = hours[Math.floor(index / minutes.length)] ?? 0;
    return hour * HOUR + (minutes[index % minutes.length] ?? 0) * MINUTE;
  }

  #timesBefore(timeOfDay: number): number {
    const { hours, minutes } = this.#fields;
    const hour = Math.floor(timeOfDay / HOUR);
    const wholeHours = countBelow(hours, hour);
    const inThisHour =
      hours[wholeHours] === hour ? countBelow(minutes, (timeOfDay - hour * HOUR) / MINUTE) : 0;
    return wholeHours * minutes.length + inThisHour;
  }

  /** Ends within eight years, since the gate refuses an expression that never fires. */
  #seekDay(start: number, direction: 1 | -1): number {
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

function countBelow(values: Values, limit: number): number {
  const index = values.findIndex((value) => value >= limit);
  return index < 0 ? values.length : index;
}
