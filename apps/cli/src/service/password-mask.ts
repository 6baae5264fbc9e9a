import { unescape } from 'node:querystring';

/** A shorter password may be a word or a number of the log's own, so it is masked only inside a URL. */
const DISTINCTIVE_LENGTH = 12;

/** Each finds a password, between the text that surrounds it in a URL. */
const PLACES = [/\/\/[^:]*(:)([^?]+)(@)/, /(sentinelPassword=)([^&]+)()/];

/** Gives a function that hides a Redis URL's passwords in a line of plain text or JSON. */
export function passwordMask(redisUrl = ''): (line: string) => string {
  const replacements = PLACES.flatMap((place) => {
    const [, before = '', password, after = ''] = place.exec(redisUrl) ?? [];
    if (!password) return [];
    const spellings = [password, unescape(password)].flatMap((text) => [
      text,
      JSON.stringify(text).slice(1, -1),
    ]);
    return [...new Set(spellings)].map((text): [string, string] =>
      text.length < DISTINCTIVE_LENGTH ? [before + text + after, `${before}***${after}`] : [text, '***'],
    );
  });
  return (line) => replacements.reduce((masked, [text, mask]) => masked.replaceAll(text, mask), line);
}
