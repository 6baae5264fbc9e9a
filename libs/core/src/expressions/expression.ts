import type { ASTNode, ParseResult } from '@marcbachmann/cel-js';
import { Memo } from '../cron/memo.ts';
import { messageOf, quote } from '../errors.ts';
import { suggest } from '../input/nearest.ts';
import { Budget, ExpressionError } from './budget.ts';
import { type Scope, cel, keepEveryKey, runMetered } from './cel.ts';
import { asWritten, useOwnFunction } from './own-functions.ts';
import { compilePattern } from './patterns.ts';
import { type Reference, allNodes, referencesIn } from './syntax-tree.ts';
import { checkPattern } from './format-time.ts';
import { CLOCK_FIELDS, offsetsOf } from './time-functions.ts';
import { parseDuration, parseTimestamp } from './time-values.ts';
import { toJson } from './to-json.ts';

export interface Expression {
  program: ParseResult;
  /** As far as it is known before the run: `bool`, `list<int>`, or `dyn` for anything. */
  type: string;
  references: Reference[];
  literalCalls: LiteralCall[];
}

/** A call whose first argument is text that is written out. */
interface LiteralCall {
  position: number;
  name: string;
  text: string;
}

const LONGEST_EXPRESSION = 4096;
const expressions = new Memo<string, Expression>(500);

const FIXES: [RegExp, string][] = [
  [/^No such key: length$/, 'write size(x) for a length'],
  [/^No such key/, 'for a field that may be missing, write x.?field.orValue(fallback) or test has(x.field)'],
  [/^no such overload: .*string.* \+ |^no such overload: .* \+ .*string/, 'convert with string(x)'],
  [/^no such overload: .* - type$/, 'a dash reads as minus; write a name that has one as x["a-b"]'],
  [/^Unexpected character: =/, 'compare with == or !='],
  [/^Unexpected character: \$/, 'inside an expression, write steps.<id> with no ${{ }} or $step'],
  [/^Unexpected character: [\s\p{Cf}]/u, 'that is a no-break space or an invisible character; type it again'],
  [/^Unexpected character: [“”‘’]/, 'that is a curly quote; type a straight one'],
];

function explained(source: string, error: unknown): ExpressionError {
  const cause = asWritten((error as { summary?: string }).summary ?? messageOf(error));
  const fix = FIXES.find(([symptom]) => symptom.test(cause))?.[1];
  return new ExpressionError(`${quote(source.trim())}: ${cause.slice(0, 300)}${fix ? `; ${fix}` : ''}`);
}

function literalCallOf(node: ASTNode): LiteralCall[] {
  if (node.op !== 'call' && node.op !== 'rcall') return [];
  const operands = node.op === 'call' ? node.args[1] : node.args[2];
  return operands.flatMap((operand, position) =>
    operand.op === 'value' && typeof operand.args === 'string'
      ? [{ name: node.args[0], position, text: operand.args }]
      : [],
  );
}

/** Throws what the call would throw in every run. */
function checkLiteralCall({ name, position, text }: LiteralCall, budget: Budget): void {
  if (name === 'format') [parseTimestamp, checkPattern, offsetsOf][position]?.(text);
  if (position > 0) return;
  if (name === 'matches') compilePattern(text, budget);
  else if (name === 'duration') parseDuration(text);
  else if (name === 'timestamp') parseTimestamp(text);
  else if (Object.hasOwn(CLOCK_FIELDS, name)) offsetsOf(text);
}

function compile(source: string): Expression {
  if (source.length > LONGEST_EXPRESSION) {
    throw new ExpressionError(`is longer than the limit of ${LONGEST_EXPRESSION} characters`);
  }
  const program = cel().parse(source);
  const references = referencesIn(program.ast).filter(({ variable }) => !cel().hasVariable(variable));
  const nodes = allNodes(program.ast);
  const literalCalls = nodes.flatMap(literalCallOf);
  nodes.forEach(useOwnFunction);
  nodes.forEach(keepEveryKey);
  const { error, type = 'dyn' } = program.check();
  if (error) throw error;
  return { program, type, references, literalCalls };
}

/** Parsed once. Throws an `ExpressionError` that quotes the source. */
export function parseExpression(source: string): Expression {
  try {
    return expressions.get(source, () => compile(source));
  } catch (error) {
    throw explained(source, error);
  }
}

/** JSON in and JSON out. Throws an `ExpressionError`. */
export function evaluateExpression(
  source: string,
  scope: Scope,
  budget = new Budget(),
  keepsLongIntegers = false,
): unknown {
  const { program } = parseExpression(source);
  try {
    const value = runMetered(program, scope, budget);
    budget.spendOnAll(value);
    return toJson(value, keepsLongIntegers);
  } catch (error) {
    throw explained(source, error);
  }
}

/** Says what is wrong with reading a variable, if anything is. */
export type ReferenceCheck = (reference: Reference) => string | undefined;

export function onlyVariables(known: readonly string[]): ReferenceCheck {
  return ({ variable }) =>
    known.includes(variable)
      ? undefined
      : `there is no variable ${quote(variable)}; ${suggest(variable, known)}`;
}

/** Why the expression could never be evaluated, with the fix; undefined if it could. */
export function expressionFault(
  source: string,
  check: ReferenceCheck,
  { wanted, budget = new Budget() }: { wanted?: 'bool' | 'list'; budget?: Budget } = {},
): string | undefined {
  try {
    const { type, references, literalCalls } = parseExpression(source);
    for (const call of literalCalls) checkLiteralCall(call, budget);
    const fault = references.map(check).find(Boolean);
    if (fault) return `${quote(source.trim())}: ${fault}`;
    if (!wanted || type === 'dyn' || type.startsWith(wanted)) return undefined;
    const fix = wanted === 'bool' ? 'true or false; compare it, as in size(x) > 0' : 'a list';
    return `${quote(source.trim())} gives ${type}, but must give ${fix}`;
  } catch (error) {
    return messageOf(error);
  }
}
