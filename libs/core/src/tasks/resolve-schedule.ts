import { hasRewrite } from '../cron/expression.ts';
import { parseCron, readAs } from '../cron/gate.ts';
import { skippedWallOf } from '../cron/local-time.ts';
import { Refusal } from '../cron/refusal.ts';
import { type Zone, readZone } from '../cron/zone.ts';
import { adviseOn } from '../dialects/advice.ts';
import { TickwrightError, fieldError, quote } from '../errors.ts';
import { parseInput } from '../input/parse-input.ts';
import {
  DAY,
  MINUTE,
  durationSchema,
  epochFault,
  formatDuration,
  instantSchema,
  readDuration,
  toInstant,
  toMillis,
} from '../input/time.ts';
import { recurrenceOf } from '../recurrence/recurrence.ts';
import { FIRST_YEAR } from '../recurrence/rule-days.ts';
import { YEARS_SEARCHED, parseRule, ruleStart } from '../recurrence/rule.ts';
import { DEFAULT_MIN_INTERVAL } from '../settings.ts';
import { type RepeatingSchedule, type Schedule, nextTick } from './schedule.ts';
import {
  RECURRENCE_FIELDS,
  REPEATING_OPTIONS,
  type ScheduleFields,
  type TaskDefaults,
} from './task-schema.ts';

export interface ResolveOptions {
  /** The setting of that name. */
  minInterval?: number;
  /** What a field's name is preceded by in a refusal. */
  prefix?: string;
  /** The schedule so far, if its start was filled in. The same `every` or `rrule` keeps that start. */
  earlier?: Schedule;
  /** It is only looked at, so its ticks may all be past. */
  mayHaveEnded?: boolean;
}

/** Checks a caller's schedule, applies the runtime's defaults, and gives the form to store. */
export function resolveSchedule(
  input: ScheduleFields,
  defaults: TaskDefaults | undefined,
  now: number,
  options: ResolveOptions = {},
): Schedule {
  return new Resolver(input, defaults, now, options).resolve();
}

/** Whether `resolveSchedule` fills in its `startAt`. */
export function takesDefaultStart({ every, rrule, startAt }: ScheduleFields): boolean {
  return (every ?? rrule) !== undefined && startAt === undefined;
}

/** An instant that has not passed, a duration from now, or `now`. */
export function readAt(given: string, now: number, path: string[]): number {
  const refuse = (message: string): TickwrightError => fieldError('invalid_request', path.join('.'), message);
  const text = given.trim();
  if (text.toLowerCase() === 'now') return now;
  const epoch = epochFault(text);
  if (epoch) throw refuse(epoch);
  // The duration's own check explains a bare number and the limit.
  if (readDuration(text) !== undefined || /^\d+$/.test(text))
    return now + toMillis(parseInput(durationSchema, text, path));
  const instant = instantSchema.safeParse(text);
  if (!instant.success) {
    throw refuse(
      `${quote(given)} is not a time; write an instant with an offset ("2030-01-31T07:00:00+09:00"), ` +
        'a duration from now ("90s", "2d") or "now"',
    );
  }
  const millis = Date.parse(instant.data);
  if (millis >= now) return millis;
  throw refuse(`${quote(given)} is in the past (it is ${toInstant(now)}); give a later time, or "now"`);
}

class Resolver {
  constructor(
    private readonly input: ScheduleFields,
    private readonly defaults: TaskDefaults | undefined,
    private readonly now: number,
    private readonly options: ResolveOptions,
  ) {}

  resolve(): Schedule {
    const { input } = this;
    const [kind, other] = ([...RECURRENCE_FIELDS, 'at'] as const).filter(
      (field) => input[field] !== undefined,
    );
    if (kind === undefined)
      throw this.#refuse(
        'cron',
        'is required, such as "0 9 * * *"; or give every for an interval, rrule for a calendar rule, or at for a single run',
      );
    if (other !== undefined)
      throw this.#refuse(
        other,
        `cannot stand beside ${kind}; a schedule has one of cron, every, rrule and at`,
      );
    if (input.at === undefined) return this.#repeating() as Schedule;
    const stray = REPEATING_OPTIONS.find((field) => input[field] !== undefined);
    if (stray) {
      const hint = stray === 'timezone' ? ' and put the offset in the instant' : '';
      throw this.#refuse(
        stray,
        `only applies to cron, every and rrule, and this schedule has at; remove it${hint}`,
      );
    }
    return { at: toInstant(readAt(input.at, this.now, this.#nameOf('at').split('.'))) };
  }

  #repeating(): RepeatingSchedule {
    const { cron, every, rrule, timezone, except, endAt, maxRuns } = this.input;
    const zone = readAs(this.#nameOf('timezone'), readZone, timezone ?? this.defaults?.timezone ?? 'UTC');
    const schedule =
      every !== undefined
        ? this.#interval(every, zone)
        : rrule !== undefined
          ? this.#rule(rrule, zone)
          : this.#crons(cron ?? [], zone);
    const { startAt } = this.input;
    // In UTC it would read as a time after the gap, which every later tick would then keep.
    if (startAt !== undefined && skippedWallOf(startAt, zone) !== undefined) schedule.startAt = startAt;
    if (except?.length) schedule.except = [...new Set(except)].sort();
    const first = this.#firstTick(schedule);
    if (endAt !== undefined) schedule.endAt = this.#checkedEnd(schedule, Date.parse(endAt), first);
    if (maxRuns !== undefined) schedule.maxRuns = maxRuns;
    const jitter = this.#fittedJitter(schedule);
    if (jitter !== undefined) schedule.jitter = jitter;
    return schedule;
  }

  #crons(cron: string | string[], zone: Zone): RepeatingSchedule {
    if (typeof cron === 'string') this.#checkCron(cron, zone, 'cron');
    else cron.forEach((each, index) => this.#checkCron(each, zone, `cron[${index}]`));
    const { startAt } = this.input;
    return { cron, timezone: zone.name, ...(startAt && { startAt: toInstant(Date.parse(startAt)) }) };
  }

  #checkCron(cron: string, zone: Zone, name: string): void {
    const field = this.#nameOf(name);
    try {
      parseCron(cron, zone.name, { cron: field, timezone: field });
    } catch (error) {
      const advice = adviseOn(cron, { timezone: zone.name, now: this.now }, hasRewrite(cron), (suggested) =>
        this.#faultOf(suggested, zone),
      );
      if (advice === undefined) throw error;
      const { cron: given } = this.input;
      const needsOwnTask = Array.isArray(given) && given.length > 1 && advice.includes('write {');
      throw fieldError('invalid_cron', field, needsOwnTask ? `${advice}, in a task of its own` : advice);
    }
  }

  /** Advice is only given if it would be taken. */
  #faultOf(suggested: ScheduleFields, zone: Zone): string | undefined {
    try {
      resolveSchedule(suggested, { timezone: zone.name }, this.now, {
        ...this.options,
        prefix: '',
        mayHaveEnded: false,
      });
      return undefined;
    } catch (error) {
      if (error instanceof TickwrightError) return error.message;
      throw error;
    }
  }

  #interval(every: string, zone: Zone): RepeatingSchedule {
    const length = toMillis(every);
    if (length < this.#minInterval)
      throw this.#refuse(
        'every',
        `${quote(every)} is below the limit of ${formatDuration(this.#minInterval)}`,
      );
    const wall = zone.wallAt(this.now) + length;
    // A start at a skipped time would move every later tick by the gap, so that interval counts from now.
    const local = zone.skips(wall) ? this.now : zone.instantOf(wall);
    const first = length % DAY === 0 ? local : this.now + length;
    const fields = { every, timezone: zone.name };
    return { ...fields, startAt: toInstant(this.#givenStart() ?? this.#earlierStart(fields) ?? first) };
  }

  #rule(rrule: string, zone: Zone): RepeatingSchedule {
    const fields = { rrule, timezone: zone.name };
    try {
      const start = ruleStart(this.#givenStart() ?? this.#earlierStart(fields), this.now, zone);
      const times = parseRule(rrule, start, zone);
      const least = Math.min(this.#minInterval, MINUTE);
      const gap = times.hasSeveralSeconds ? times.smallestGap(Math.max(start, this.now)) : least;
      if (gap < least)
        throw new Refusal(
          `has ticks ${formatDuration(gap)} apart, below the limit of ${formatDuration(least)}`,
        );
      return { ...fields, startAt: toInstant(start) };
    } catch (error) {
      throw error instanceof Refusal ? this.#refuse('rrule', error.message) : error;
    }
  }

  #givenStart(): number | undefined {
    if (this.input.startAt === undefined) return undefined;
    const start = Date.parse(this.input.startAt);
    if (new Date(start).getUTCFullYear() > FIRST_YEAR) return start;
    throw this.#refuse('startAt', `must be after the year ${FIRST_YEAR}`);
  }

  #earlierStart(fields: RepeatingSchedule): number | undefined {
    const { earlier } = this.options;
    if (!earlier || 'at' in earlier || earlier.startAt === undefined) return undefined;
    const { startAt } = earlier;
    return recurrenceOf({ ...fields, startAt }).key === recurrenceOf(earlier).key
      ? Date.parse(startAt)
      : undefined;
  }

  #firstTick(endless: RepeatingSchedule): number {
    const { startAt, except } = endless;
    const start = startAt === undefined ? undefined : Date.parse(startAt);
    const from = this.options.mayHaveEnded && start !== undefined ? start - 1 : this.now;
    const first = nextTick(endless, from);
    if (first !== undefined) return first;
    if (except && nextTick({ ...endless, except: undefined }, from) !== undefined)
      throw this.#refuse('except', 'leaves no tick, so the task would never run');
    throw this.#refuse(
      'rrule',
      recurrenceOf(endless).series.next(Math.max(from, start ?? from)) < Infinity
        ? 'never fires: its COUNT or UNTIL leaves no tick to come; change that, or startAt'
        : `never fires: no day in ${YEARS_SEARCHED} years fits all of its parts${/INTERVAL/i.test(endless.rrule ?? '') ? `; INTERVAL counts from startAt (${startAt})` : ''}`,
    );
  }

  #checkedEnd({ startAt }: RepeatingSchedule, end: number, first: number): string {
    if (this.input.startAt !== undefined && end <= Date.parse(this.input.startAt))
      throw this.#refuse('endAt', `must be after startAt (${startAt})`);
    if (first <= end || this.options.mayHaveEnded) return toInstant(end);
    throw this.#refuse(
      'endAt',
      `comes before the first tick (${toInstant(first)}), so the task would never run; move it later, or clear it`,
    );
  }

  #fittedJitter(schedule: RepeatingSchedule): string | undefined {
    const own = this.input.jitter;
    const jitter = own ?? this.defaults?.jitter;
    if (jitter === undefined) return undefined;
    const from = Math.max(this.now, schedule.startAt === undefined ? 0 : Date.parse(schedule.startAt));
    const gap = recurrenceOf(schedule).series.smallestGap(from);
    if (toMillis(jitter) < gap) return jitter;
    // Half, so that a delayed run still has time to end before the next tick.
    if (own === undefined) return formatDuration(gap / 2);
    throw this.#refuse(
      'jitter',
      `${quote(own)} must be shorter than the smallest gap between ticks, which is ${formatDuration(gap)}`,
    );
  }

  get #minInterval(): number {
    return this.options.minInterval ?? DEFAULT_MIN_INTERVAL;
  }

  #nameOf(field: string): string {
    return (this.options.prefix ?? 'schedule.') + field;
  }

  #refuse(field: keyof ScheduleFields, message: string): TickwrightError {
    return fieldError('invalid_request', this.#nameOf(field), message);
  }
}
