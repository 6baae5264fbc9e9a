// A routine in a step's params is read twice: now, and by the task that it becomes. Data must stay data both times.
import {
  type JsonObject,
  type TemplatePart,
  asText,
  isJsonObject,
  isTemplate,
  loneExpression,
  mapStrings,
  parseCallerJson,
  parseExpression,
  parseTemplate,
} from '@tickwright/core';
import { HTTP_TOOL, escapeInUrl } from '../http/request-schema.ts';
import type { Fill } from './scope.ts';

const PARAMS_FIELDS = ['params', 'tool_params'];
const TEMPLATE_FIELDS = ['sleep', 'waitFor', 'approval', 'setState'];
const EXPRESSION_FIELDS = ['if', 'stop', 'forEach', 'concurrencyKey'];

/** What the new task would fill in, or refuse as a misspelt reference. */
const TEMPLATE_SYNTAX = /\$\{\{|(?<=[$({]\s{0,9})(?:steps?(?=[.[])|(?:item|run|task)\b)/gi;
/** What could end a string in an expression, or the expression. */
const EXPRESSION_SYNTAX = /['"\\\r\n${}]/g;

type Span = [start: number, end: number];

/** Fills in the routine's templates. A step or a list of steps that one expression gives whole is taken as written. */
export function fillNestedRoutine(routine: unknown, fill: Fill): unknown {
  if (!Array.isArray(routine)) return mapStrings(routine, fill);
  return routine.map((step) => (isJsonObject(step) ? fillStep(step, fill) : mapStrings(step, fill)));
}

/** The same for the new task's `on`, whose expressions stand in fields as a step's do. */
export function fillNestedTrigger(on: unknown, fill: Fill): unknown {
  const trigger = parsedIfJson(on);
  return isJsonObject(trigger) ? fillStep(trigger, fill) : mapStrings(trigger, fill);
}

function fillStep(step: JsonObject, fill: Fill): JsonObject {
  const fillField = (name: string, value: unknown): unknown => {
    if (name === 'parallel') return fillNestedRoutine(value, fill);
    if (PARAMS_FIELDS.includes(name)) return fillParams(value, step.tool, fill);
    if (TEMPLATE_FIELDS.includes(name)) return mapStrings(value, (text) => fillTemplate(text, fill));
    return mapStrings(value, EXPRESSION_FIELDS.includes(name) ? (text) => fillExpression(text, fill) : fill);
  };
  return Object.fromEntries(Object.entries(step).map(([name, value]) => [name, fillField(name, value)]));
}

/** Params may be JSON text. It is parsed before it is filled in, so that a quote in the data can add no field. */
function fillParams(written: unknown, tool: unknown, fill: Fill): unknown {
  const params = parsedIfJson(written);
  if (typeof params === 'string') return mapStrings(parsedIfJson(fill(params)), escapeTemplates);
  const fillOther = (value: unknown): unknown => mapStrings(value, (text) => fillTemplate(text, fill));
  if (tool !== HTTP_TOOL || !isJsonObject(params) || typeof params.url !== 'string') return fillOther(params);
  const { url, ...others } = params;
  return { url: fillTemplate(url, fill, escapeInUrl), ...(fillOther(others) as JsonObject) };
}

function parsedIfJson(value: unknown): unknown {
  try {
    return typeof value === 'string' ? parseCallerJson(value) : value;
  } catch {
    return value;
  }
}

/** An expression that reads nothing, such as `'${{'`, gives the author's own text. */
function isData(part: TemplatePart): boolean {
  return (
    typeof part !== 'string' && ('step' in part || parseExpression(part.expression).references.length > 0)
  );
}

function valueOf(part: TemplatePart, fill: Fill): unknown {
  if (typeof part === 'string') return part;
  return fill('step' in part ? `$step.${part.step}.result` : `\${{${part.expression}}}`);
}

function fillTemplate(text: string, fill: Fill, escape?: typeof escapeInUrl): unknown {
  if (!isTemplate(text)) return text;
  const parts = parseTemplate(text);
  if (loneExpression(parts) !== undefined)
    return parts.some(isData) ? mapStrings(fill(text), escapeTemplates) : fill(text);
  let filled = '';
  let authored = '';
  const data: Span[] = [];
  for (const part of parts) {
    const value = valueOf(part, fill);
    if (!isData(part)) {
      filled += asText(value);
      authored += asText(value);
    } else if (authored.lastIndexOf('${{') > authored.lastIndexOf('}}')) filled += inExpression(value);
    else {
      const start = filled.length;
      filled += escape?.(asText(value), authored) ?? asText(value);
      if (filled.length > start) data.push([start, filled.length]);
    }
  }
  // The whole text is searched, since data can also complete an opening that stands beside it.
  return filled.replace(TEMPLATE_SYNTAX, (found, at: number) => {
    // A reference such as `$step.0` has a character of its own on each side of the word.
    const reach = found === '${{' ? 0 : 1;
    const touchesData = data.some(([start, end]) => start < at + found.length + reach && at - reach < end);
    return touchesData ? asLiteral(found) : found;
  });
}

function fillExpression(text: string, fill: Fill): unknown {
  const parts = parseTemplate(text);
  if (parts.length === 1) return fill(text);
  return parts.map((part) => (isData(part) ? inExpression : asText)(valueOf(part, fill))).join('');
}

function escapeTemplates(text: string): string {
  return text.replace(TEMPLATE_SYNTAX, asLiteral);
}

function asLiteral(text: string): string {
  return `\${{ '${text}' }}`;
}

/** Text is escaped for the quotes that the author put around it. Any other JSON value is already a literal of CEL. */
function inExpression(value: unknown): string {
  if (typeof value !== 'string') return asText(value);
  return value.replace(
    EXPRESSION_SYNTAX,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
