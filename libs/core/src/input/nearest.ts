import { distance } from 'fastest-levenshtein';
import { quote } from '../errors.ts';

const LONGEST_NAME = 100;
const NAMES_LISTED = 30;
const CHOICES_BESIDE_A_SUGGESTION = 8;

/** Words that other schedulers and APIs use for the same thing. */
const SYNONYMS = [
  'cron cron_expression expression pattern crontab cron_pattern',
  'cron recurring repeating',
  'once one_off one_time one_shot',
  'at run_at when datetime',
  'timezone zone tz',
  'startAt start start_date start_time not_before',
  'endAt until end end_date end_time not_after',
  'maxRuns max_executions max_occurrences',
  'routine steps actions',
  'tool tool_name',
  'params tool_params parameters arguments args tool_input',
  'maxRetries retries',
  'timeout timeout_ms',
  'if condition',
  'name title',
  'previousTick previous last_tick',
  'task_id id',
  'cursor next_cursor page_token',
].map((group) => group.split(' ').map(stemOf));

/** A name without what writers vary freely: letter case, separators and a plural. */
function stemOf(name: string): string {
  return name
    .slice(0, LONGEST_NAME)
    .toLowerCase()
    .replace(/[\s_-]/g, '')
    .replace(/ies$/, 'y')
    .replace(/(?<=..)s$/, '');
}

/** Two neighbours that changed places are one slip, as a letter that is wrong, missing or extra is. */
function slipsBetween(a: string, b: string): number {
  const at = a.split('').findIndex((letter, index) => letter !== b[index]);
  const swapped = a.slice(0, at) + a.charAt(at + 1) + a.charAt(at) + a.slice(at + 2);
  return Math.min(distance(a, b), at < 0 ? Infinity : 1 + distance(swapped, b));
}

function slipsAllowed(length: number): number {
  if (length < 3) return 0;
  return length < 9 ? 1 : 2;
}

/** The one known name that `name` is a synonym or a near spelling of. A wrong guess misleads more than none. */
export function nearest(name: string, known: readonly string[]): string | undefined {
  const stem = stemOf(name);
  const lowered = name.slice(0, LONGEST_NAME).toLowerCase();
  const synonyms = SYNONYMS.filter((group) => group.includes(stem)).flat();
  const isWithin = (slips: number) => (each: string) =>
    slips <= slipsAllowed(Math.max(lowered.length, each.length)) &&
    (slipsBetween(lowered, each.toLowerCase()) <= slips || slipsBetween(stem, stemOf(each)) <= slips);
  const fromSurestToLoosest = [
    (each: string) => each.toLowerCase() === lowered,
    (each: string) => stemOf(each) === stem,
    (each: string) => synonyms.includes(stemOf(each)),
    isWithin(1),
    isWithin(2),
  ];
  for (const fits of fromSurestToLoosest) {
    const [first, second] = known.filter(fits);
    if (first !== undefined) return second === undefined ? first : undefined;
  }
  return undefined;
}

export function didYouMean(name: string): string {
  return `did you mean ${quote(name)}?`;
}

/** The fix for an unknown name: the one that was meant if that is plain, and otherwise the choices. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) return 'there are none';
  const unlisted = known.length - NAMES_LISTED;
  const choices = `known: ${known.slice(0, NAMES_LISTED).join(', ')}${unlisted > 0 ? ` and ${unlisted} more` : ''}`;
  const meant = nearest(name, known);
  if (meant === undefined) return choices;
  const areFew = known.length > 1 && known.length <= CHOICES_BESIDE_A_SUGGESTION;
  return areFew ? `${didYouMean(meant)} (${choices})` : didYouMean(meant);
}
