import { RE2JS } from 're2js';
import { Memo } from '../cron/memo.ts';
import { messageOf, quote } from '../errors.ts';
import { ExpressionError } from './budget.ts';

/** Calls of `matches` are renamed to this: the library's own uses RegExp, which can backtrack for ever. */
export const MATCHES = 'matchesRe2';

const LONGEST_PATTERN = 256;
const LARGEST_PROGRAM = 5000;
const patterns = new Memo<string, RE2JS | ExpressionError>(32);

function compile(pattern: string): RE2JS | ExpressionError {
  try {
    const compiled = RE2JS.compile(pattern);
    if (compiled.programSize() <= LARGEST_PROGRAM) return compiled;
    return new ExpressionError(`the pattern ${quote(pattern)} repeats too much; use smaller counts`);
  } catch (error) {
    return new ExpressionError(`${quote(pattern)} is not an RE2 pattern: ${messageOf(error)}`);
  }
}

export function compilePattern(pattern: string): RE2JS {
  if (pattern.length > LONGEST_PATTERN) {
    throw new ExpressionError(`a pattern is longer than the limit of ${LONGEST_PATTERN} characters`);
  }
  const compiled = patterns.get(pattern, () => compile(pattern));
  if (compiled instanceof ExpressionError) throw compiled;
  return compiled;
}
