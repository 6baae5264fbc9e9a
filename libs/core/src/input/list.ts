import { z } from 'zod';

/** A list this short cannot hold enough faults to matter, and is spared a second pass. */
const SHORT = 10;

/**
 * A list from a caller. zod describes every bad entry before it answers, at a kilobyte and more each,
 * so it is shown a long list only up to the first bad entry, or the first one too many.
 */
export function callerList<Entry extends z.ZodType>(
  list: z.ZodArray<Entry>,
  most?: number,
): z.ZodType<z.output<Entry>[], z.input<Entry>[]> {
  const upToFirstFault = (entries: z.input<Entry>[]): unknown => {
    if (!Array.isArray(entries) || entries.length <= SHORT) return entries;
    const fault = entries.findIndex(
      (entry, index) => index === most || !list.element.safeParse(entry).success,
    );
    return fault < 0 ? entries : entries.slice(0, fault + 1);
  };
  const bounded = most === undefined ? list : list.max(most, `has more than the limit of ${most} entries`);
  return z.preprocess(upToFirstFault, bounded);
}
