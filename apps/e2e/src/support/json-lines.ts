import { readFileSync } from 'node:fs';

/** The whole lines of a file that other processes may still be appending to. */
export const readJsonLines = (file: string) =>
  readFileSync(file, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
