import type { ASTNode } from '@marcbachmann/cel-js';
import { isJsonObject } from '../input/json.ts';
import type { Budget } from './budget.ts';
import { asWritten } from './own-functions.ts';
import { compilePattern } from './patterns.ts';
import { COMPREHENSIONS } from './syntax-tree.ts';

const ZONE_LOOKUP = 500;
const TIME_PARSING = 20;
const SEARCHES = new Set(['contains', 'indexOf', 'lastIndexOf', 'split', 'replace']);
const READS_NOTHING = new Set([
  '.',
  '.?',
  '?:',
  '&&',
  '||',
  'list',
  'map',
  'accuPush',
  'has',
  'bind',
  'orValue',
]);

function lengthOf(value: unknown): number {
  if (typeof value === 'string' || Array.isArray(value) || value instanceof Uint8Array) return value.length;
  if (value instanceof Map) return value.size;
  return isJsonObject(value) ? Object.keys(value).length : 0;
}

function nameOf(node: ASTNode): string {
  return node.op === 'call' || node.op === 'rcall' ? asWritten(node.args[0]) : node.op;
}

function readsOperand(node: ASTNode, operand: unknown, isFirst: boolean): boolean {
  const name = nameOf(node);
  if (node.op === 'rcall' && COMPREHENSIONS.has(name)) return isFirst;
  if (name === 'in') return isFirst || Array.isArray(operand);
  // An index or a key is read; what it is taken from is not.
  if (name === '[]' || name === '[?]') return !isFirst;
  return !READS_NOTHING.has(name) || (name === 'map' && typeof operand === 'string');
}

/** Pays for what `node` is about to do with one of its operands. `previous` is the operand evaluated before it. */
export function payForOperand(budget: Budget, node: ASTNode, operand: unknown, previous: unknown): void {
  const name = nameOf(node);
  if (!readsOperand(node, operand, previous === undefined)) return;
  if (name === '==' || name === '!=' || name === 'in' || name === 'join') budget.spendOnAll(operand);
  else if (typeof operand === 'string' || operand instanceof Uint8Array)
    budget.spendCharacters(operand.length);
  else if (name !== 'size' || !Array.isArray(operand)) budget.spend(lengthOf(operand));

  // A method's receiver is evaluated last, so for these `previous` is the first argument.
  if (name === 'join') budget.spendCharacters(lengthOf(operand) * lengthOf(previous));
  else if (SEARCHES.has(name)) budget.spendCharacters((lengthOf(operand) * lengthOf(previous)) / 16);
  else if (name === 'matches' && typeof previous === 'string') {
    budget.spend((lengthOf(operand) * compilePattern(previous, budget).programSize()) / 16);
  } else if (name === 'json') budget.spend(lengthOf(operand));
  else if (name.startsWith('get') && typeof operand === 'string') budget.spend(ZONE_LOOKUP);
  else if (name === 'format' && typeof operand === 'string') budget.spend(ZONE_LOOKUP);
  else if (name === 'duration' || name === 'timestamp') budget.spend(TIME_PARSING);
}

/** A list that a call made, such as the pieces of a split, costs its length. */
export function payForResult(budget: Budget, node: ASTNode, result: unknown): void {
  budget.spend(nameOf(node) === 'split' ? lengthOf(result) : 1);
}
