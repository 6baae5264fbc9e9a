import { unescape } from 'node:querystring';

/** A shorter password may be a word or a number of the log's own, so it is masked only inside a URL. */
const DISTINCTIVE_LENGTH = 12;

/** Gives a function that hides a Redis URL's password in a line of plain text or JSON. */
export function passwordMask(redisUrl: string | undefined): (line: string) => string {
  const password = /\/\/[^:]*:(.+)@/.exec(redisUrl ?? '')?.[1];
  if (!password) return (line) => line;
  const spellings = [password, unescape(password)].flatMap((text) => [
    text,
    JSON.stringify(text).slice(1, -1),
  ]);
  const replacements = [...new Set(spellings)].map((text): [string, string] =>
    text.length < DISTINCTIVE_LENGTH ? [`:${text}@`, ':***@'] : [text, '***'],
  );
  return (line) => replacements.reduce((masked, [text, mask]) => masked.replaceAll(text, mask), line);
}
