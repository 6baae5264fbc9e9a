const UNITS = [
  { size: 86_400_000, name: 'd' },
  { size: 3_600_000, name: 'h' },
  { size: 60_000, name: 'min' },
  { size: 1000, name: 's' },
];

const CLOCK = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
const clock = new Intl.DateTimeFormat(undefined, CLOCK);
const thisYear = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', ...CLOCK });
const otherYear = new Intl.DateTimeFormat(undefined, {
  year: 'numeric',
  month: 'short',
  day: 'numeric',
  ...CLOCK,
});

export const LOCAL_ZONE_NOTE = `Times are in your zone, ${clock.resolvedOptions().timeZone}`;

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
  return clock.format(new Date(instant));
}

export function localTime(instant: string): string {
  const date = new Date(instant);
  return (date.getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(date);
}

/** Up to now, for what has not ended. */
export function elapsed(startedAt: string, completedAt: string | null): number {
  return Math.max(0, (completedAt === null ? Date.now() : Date.parse(completedAt)) - Date.parse(startedAt));
}

export function megabytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toLocaleString(undefined, { maximumFractionDigits: 2 })} MiB`;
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
