import { messageOf, quote } from '../errors.ts';
import { Budget, ExpressionError } from './budget.ts';
import type { Scope } from './cel.ts';
import { type ReferenceCheck, evaluateExpression, expressionFault } from './expression.ts';
import { isTemplate } from './is-template.ts';

/** Literal text, a `${{ expression }}` or a `$step.N.result`. */
export type TemplatePart = string | { expression: string } | { step: number };

const OPENING = /\$\{\{|\$step\.(\d+)\.result\b/g;
const QUOTE_OR_BRACE = /'''|"""|['"{}]/g;

function endOfString(text: string, from: number, delimiter: string, isRaw: boolean): number {
  let at = from;
  while (at < text.length && !text.startsWith(delimiter, at)) at += !isRaw && text[at] === '\\' ? 2 : 1;
  return at + delimiter.length;
}

/** Where the `}}` is that closes an expression, past any inside its strings and maps. */
function endOfExpression(text: string, from: number): number {
  let depth = 0;
  QUOTE_OR_BRACE.lastIndex = from;
  for (let match = QUOTE_OR_BRACE.exec(text); match; match = QUOTE_OR_BRACE.exec(text)) {
    const { 0: token, index } = match;
    if (token === '{') depth += 1;
    else if (token !== '}') {
      const isRaw = /[rR]/.test(text.charAt(index - 1));
      QUOTE_OR_BRACE.lastIndex = endOfString(text, index + token.length, token, isRaw);
    } else if (depth > 0) depth -= 1;
    else if (text[index + 1] === '}') return index;
  }
  throw new ExpressionError(
    `${quote(text.slice(from - 3))} has no closing }}; for the characters themselves write \${{ '\${{' }}`,
  );
}

export function parseTemplate(text: string): TemplatePart[] {
  const parts: TemplatePart[] = [];
  let at = 0;
  OPENING.lastIndex = 0;
  for (let match = OPENING.exec(text); match; match = OPENING.exec(text)) {
    if (match.index > at) parts.push(text.slice(at, match.index));
    if (match[1] === undefined) {
      const end = endOfExpression(text, OPENING.lastIndex);
      parts.push({ expression: text.slice(OPENING.lastIndex, end) });
      OPENING.lastIndex = end + 2;
    } else parts.push({ step: Number(match[1]) });
    at = OPENING.lastIndex;
  }
  if (at < text.length) parts.push(text.slice(at));
  return parts;
}

/** The expression that is all of a template, and so keeps its type. */
export function loneExpression([part, ...others]: TemplatePart[]): string | undefined {
  return typeof part === 'object' && 'expression' in part && others.length === 0
    ? part.expression
    : undefined;
}

/** Why a string's `${{ }}` could never be rendered, with the fix; undefined if they could. */
export function templateFault(
  text: string,
  check: ReferenceCheck,
  budget = new Budget(),
): string | undefined {
  try {
    for (const part of parseTemplate(text)) {
      const fault =
        typeof part === 'object' &&
        'expression' in part &&
        expressionFault(part.expression, check, { budget });
      if (fault) return fault;
    }
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export interface RenderOptions {
  /** The text of `$step.N.result`. Without it such a reference stays as it is written. */
  stepText?: (step: number) => string;
  /** Applied to each value that is filled into text. It is also given the literal text before that value. */
  escape?: (value: string, literalBefore: string) => string;
  /** A lone expression's `int` past 2^53 becomes a `LongInteger`, where otherwise it fails. */
  keepsLongIntegers?: boolean;
  /** To share one limit among several templates. */
  budget?: Budget;
}

/** Text as it is, any other value as JSON. */
export function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** One pass, so that what is filled in is never expanded again. Throws an `ExpressionError`. */
export function renderTemplate(text: string, scope: Scope, options: RenderOptions = {}): unknown {
  if (!isTemplate(text)) return text;
  const { budget = new Budget(), stepText = (step) => `$step.${step}.result` } = options;
  const parts = parseTemplate(text);
  const lone = loneExpression(parts);
  if (lone !== undefined) return evaluateExpression(lone, scope, budget, options.keepsLongIntegers);
  let literal = '';
  const render = (part: TemplatePart): string => {
    if (typeof part === 'string') {
      literal += part;
      return part;
    }
    const value =
      'step' in part ? stepText(part.step) : asText(evaluateExpression(part.expression, scope, budget));
    return options.escape?.(value, literal) ?? value;
  };
  return parts.map(render).join('');
}
