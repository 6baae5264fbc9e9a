import { CronList } from '../cron/cron.ts';
import { describeCron, describeCrons } from '../cron/describe.ts';
import { parseCron, readAs } from '../cron/gate.ts';
import { skippedWallOf } from '../cron/local-time.ts';
import type { Series } from '../cron/local-times.ts';
import { Memo } from '../cron/memo.ts';
import { type Zone, readZone } from '../cron/zone.ts';
import { toMillis } from '../input/time.ts';
import { Interval } from './interval.ts';
import { parseRule } from './rule.ts';

export interface RecurrenceFields {
  cron?: string | string[];
  every?: string;
  rrule?: string;
  timezone: string;
  /** Always there beside `every` and `rrule`, whose ticks are counted from it. */
  startAt?: string;
}

/** How a schedule repeats, before its bounds and its excepted dates. */
export interface Recurrence {
  series: Series;
  /** Equal for two spellings. It leaves the start out. */
  key: string;
  /** An end that is part of the rule itself. */
  end?: number;
  timetable?: string;
  /** The wall time that its ticks are counted from, if a clock change skips that. */
  skippedStart?: number;
  describe(): string;
}

const zones = new Memo<string, Zone>(1000);
const lists = new Memo<string, CronList>(5000);

export function zoneOf({ timezone }: Pick<RecurrenceFields, 'timezone'>): Zone {
  return zones.get(timezone, () => readAs('timezone', readZone, timezone));
}

export function recurrenceOf(fields: RecurrenceFields): Recurrence {
  const { cron = [], every, rrule, timezone, startAt = '' } = fields;
  if (every !== undefined) {
    const skippedStart = skippedWallOf(startAt, zoneOf(fields));
    const series = new Interval(toMillis(every), Date.parse(startAt), zoneOf(fields), skippedStart);
    return { series, key: `${toMillis(every)} ${timezone}`, skippedStart, describe: () => series.describe() };
  }
  if (rrule !== undefined) {
    const skippedStart = skippedWallOf(startAt, zoneOf(fields));
    const series = parseRule(rrule, Date.parse(startAt), zoneOf(fields), skippedStart);
    return {
      series,
      key: `${series.key} ${timezone}`,
      end: series.end,
      skippedStart,
      describe: () => series.describe(),
    };
  }
  if (typeof cron === 'string') {
    const series = parseCron(cron, timezone);
    return { series, key: series.timetable, timetable: series.timetable, describe: () => describeCron(cron) };
  }
  const parsed = cron.map((each) => parseCron(each, timezone));
  const timetables = [...new Set(parsed.map(({ timetable }) => timetable))].sort();
  if (timetables.length === 1) return recurrenceOf({ cron: cron[0], timezone });
  const key = timetables.join(';');
  const series = lists.get(key, () => new CronList(parsed, zoneOf(fields)));
  return { series, key, describe: () => describeCrons(cron) };
}
