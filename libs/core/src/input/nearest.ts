import { closest } from 'fastest-levenshtein';
import { quote } from '../errors.ts';

const LONGEST_NAME = 100;
const NAMES_LISTED = 8;

/** The fix for a misspelt name: the nearest known one, and the choices when they are few. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) return 'there are none';
  const lowered = known.map((each) => each.toLowerCase());
  const nearest = known[lowered.indexOf(closest(name.slice(0, LONGEST_NAME).toLowerCase(), lowered))];
  const choices = known.length > 1 && known.length <= NAMES_LISTED ? ` (known: ${known.join(', ')})` : '';
  return `did you mean ${quote(nearest)}?${choices}`;
}
