import { readFileSync } from 'node:fs';
import { messageOf } from '@tickwright/core';

/** Reads a UTF-8 file without its byte order mark. `source` is the flag or variable that named it. */
export function readText(file: string, source: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (cause) {
    throw new Error(`${source}: cannot read ${file} as UTF-8 text: ${messageOf(cause)}`, { cause });
  }
}
