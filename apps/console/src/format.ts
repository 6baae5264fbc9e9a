const UNITS = [
  { size: 86_400_000, name: 'd' },
  { size: 3_600_000, name: 'h' },
  { size: 60_000, name: 'min' },
  { size: 1000, name: 's' },
];

export const MEBIBYTE = 2 ** 20;

const CLOCK = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
const clock = timeFormat(CLOCK);
const toTheMinute = dateFormat(CLOCK);
const toTheSecond = dateFormat({ ...CLOCK, second: '2-digit' });

/** It leaves out the present year. */
function dateFormat(time: Intl.DateTimeFormatOptions): (date: Date) => string {
  const thisYear = timeFormat({ month: 'short', day: 'numeric', ...time });
  const otherYear = timeFormat({ year: 'numeric', month: 'short', day: 'numeric', ...time });
  return (date) => (date.getFullYear() === new Date().getFullYear() ? thisYear : otherYear)(date);
}

/** It adds the zone's name to a time that comes twice, when the clocks go back. */
function timeFormat(options: Intl.DateTimeFormatOptions): (date: Date) => string {
  const plain = new Intl.DateTimeFormat(undefined, options);
  const zoned = new Intl.DateTimeFormat(undefined, { ...options, timeZoneName: 'short' });
  return (date) => {
    const offsetAfter = (minutes: number): number =>
      new Date(date.getTime() + minutes * 60_000).getTimezoneOffset();
    const setBack = offsetAfter(180) - offsetAfter(-180);
    return (setBack > 0 && offsetAfter(setBack) !== offsetAfter(-setBack) ? zoned : plain).format(date);
  };
}

export const LOCAL_ZONE_NOTE = `Times are in your zone, ${new Intl.DateTimeFormat().resolvedOptions().timeZone}`;

/** Rounded for a glance: "340 ms", "1.5 s", "12 min". */
export function roughDuration(millis: number): string {
  const { size, name } = UNITS.find((unit) => millis >= unit.size) ?? { size: 1, name: 'ms' };
  const amount = millis / size;
  return `${amount.toLocaleString(undefined, { maximumFractionDigits: amount < 10 ? 1 : 0 })}\u00a0${name}`;
}

export function fromNow(instant: string): string {
  const ahead = Date.parse(instant) - Date.now();
  if (Math.abs(ahead) < 5000) return ahead > 0 ? 'in a moment' : 'just now';
  const unit = UNITS.find(({ size }) => Math.abs(ahead) >= size)?.size ?? 1;
  const distance = roughDuration(Math.round(Math.abs(ahead) / unit) * unit);
  return ahead > 0 ? `in ${distance}` : `${distance} ago`;
}

export function clockTime(instant: string): string {
  return clock(new Date(instant));
}

export function localTime(instant: string, withSeconds = false): string {
  return (withSeconds ? toTheSecond : toTheMinute)(new Date(instant));
}

/** Up to now, for what has not ended. */
export function elapsed(startedAt: string, completedAt: string | null): number {
  return Math.max(0, (completedAt === null ? Date.now() : Date.parse(completedAt)) - Date.parse(startedAt));
}

export function byteSize(bytes: number): string {
  const [size, name] = bytes < MEBIBYTE ? [1024, 'KiB'] : [MEBIBYTE, 'MiB'];
  return `${(bytes / size).toLocaleString(undefined, { maximumFractionDigits: 1 })} ${name}`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? '' : 's'}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** One of the API's messages, which have no capital and no full stop. */
export function sentence(message: string): string {
  return capitalized(/[.?!…]$/.test(message) ? message : `${message}.`);
}

/** A status or a reason code as words: "too_late" becomes "Too late". */
export function inWords(code: string): string {
  return capitalized(code.toLowerCase().replaceAll('_', ' '));
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}

/** An integer past 2^53 would lose digits here, before the API could refuse it. */
export function parseJson(json: string): unknown {
  try {
    return JSON.parse(json, (_, value: unknown) => {
      if (Number.isInteger(value) && !Number.isSafeInteger(value))
        throw new Error('put long numbers in quotes');
      return value;
    });
  } catch (cause) {
    throw new Error(`the JSON cannot be read: ${(cause as Error).message}`, { cause });
  }
}
