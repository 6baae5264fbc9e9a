import { RE2JS } from 're2js';
import { Memo } from '../cron/memo.ts';
import { messageOf, quote } from '../errors.ts';
import { type Budget, ExpressionError } from './budget.ts';

const LONGEST_PATTERN = 256;
const LARGEST_PROGRAM = 5000;
const UNITS_PER_INSTRUCTION = 50;
const UNITS_PER_UNICODE_CLASS = 4000;
const LAST_CASED_CODE_POINT = 0x1e943;
const patterns = new Memo<string, RE2JS | { size: number; fault: string }>(32);
/** A budget pays for a pattern once, cached or not, so that the cache never decides a result. */
const paidFor = new WeakMap<Budget, Map<string, RE2JS>>();

function compile(pattern: string): RE2JS | { size: number; fault: string } {
  try {
    const compiled = RE2JS.compile(pattern);
    const size = compiled.programSize();
    return size <= LARGEST_PROGRAM ? compiled : { size, fault: 'repeats too much; use smaller counts' };
  } catch (error) {
    return { size: 0, fault: `is not an RE2 pattern: ${messageOf(error)}` };
  }
}

/** A class is one instruction however wide it is, but folding its case visits every code point of its ranges. */
function costOfClasses(pattern: string): number {
  let units = UNITS_PER_UNICODE_CLASS * (pattern.match(/\\p/gi)?.length ?? 0);
  if (!/\(\?[a-zA-Z]*i/.test(pattern)) return units;
  for (const [, hex, end = ''] of pattern.matchAll(/-(?=\\x\{([\da-fA-F]+)|(.))/gsu))
    units += Math.min(hex ? parseInt(hex, 16) : (end.codePointAt(0) ?? 0), LAST_CASED_CODE_POINT) / 2;
  return units;
}

export function compilePattern(pattern: string, budget: Budget): RE2JS {
  const paid = paidFor.get(budget) ?? new Map<string, RE2JS>();
  const known = paid.get(pattern);
  if (known) return known;
  if (pattern.length > LONGEST_PATTERN)
    throw new ExpressionError(`a pattern is longer than the limit of ${LONGEST_PATTERN} characters`);
  budget.spend(pattern.length * UNITS_PER_INSTRUCTION + costOfClasses(pattern));
  const compiled = patterns.get(pattern, () => compile(pattern));
  budget.spend((compiled instanceof RE2JS ? compiled.programSize() : compiled.size) * UNITS_PER_INSTRUCTION);
  if (!(compiled instanceof RE2JS)) throw new ExpressionError(`${quote(pattern)} ${compiled.fault}`);
  paidFor.set(budget, paid.set(pattern, compiled));
  return compiled;
}
