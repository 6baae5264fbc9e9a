import { closest, distance } from 'fastest-levenshtein';
import { quote } from '../errors.ts';
import { didYouMean } from '../input/nearest.ts';
import { Refusal } from './refusal.ts';
import { UNLISTED_ZONES } from './unlisted-zones.ts';

const LONGEST_NAME = 100;
const MOST_SLIPS = 2;
const OFFSET = /^(?:UTC|GMT)? ?([+-])(\d\d?)(?::?(\d\d))?$/i;

let namesByLowerCase: Map<string, string> | undefined;

function knownNames(): Map<string, string> {
  namesByLowerCase ??= new Map(
    [...Intl.supportedValuesOf('timeZone'), ...UNLISTED_ZONES].map((name) => [name.toLowerCase(), name]),
  );
  return namesByLowerCase;
}

/**
 * The name as IANA spells it. `Intl` cannot be the judge: it renames zones, and it takes offsets and
 * abbreviations, reading "BST" as Bangladesh.
 */
export function readZoneName(text: string): string {
  const name = text.length <= LONGEST_NAME ? knownNames().get(text.toLowerCase()) : undefined;
  if (name !== undefined) return name;
  throw new Refusal(
    `${quote(text)} is not an IANA time zone name; ${fixFor(text.slice(0, LONGEST_NAME).trim())}`,
  );
}

function fixFor(text: string): string {
  const example = 'name a place, such as "Europe/London" or "Asia/Seoul"';
  const [, sign, hours, minutes = '00'] = OFFSET.exec(text) ?? [];
  if (hours !== undefined) {
    // The Etc zones count westwards.
    const fixed = knownNames().get(`etc/gmt${sign === '+' ? '-' : '+'}${Number(hours)}`);
    const orFixed = fixed && minutes === '00' ? `, or keep this offset all year with "${fixed}"` : '';
    return `an offset does not follow clock changes, so ${example}${orFixed}`;
  }
  const names = [...knownNames().values()];
  const city = `/${text.slice(text.lastIndexOf('/') + 1).replaceAll(' ', '_')}`.toLowerCase();
  const sameCity = names.find((name) => `/${name}`.toLowerCase().endsWith(city));
  if (sameCity) return didYouMean(sameCity);
  // The nearest spelling to an abbreviation or to an unlisted city is some other zone, hours away.
  const slips = Math.min(MOST_SLIPS, Math.floor(text.length / 5));
  const nearest = closest(text.toLowerCase(), [...knownNames().keys()]);
  const meant = distance(nearest, text.toLowerCase()) <= slips && knownNames().get(nearest);
  return meant ? didYouMean(meant) : `${example}, or write "UTC"`;
}
