import { TickwrightError, messageOf, quote } from '../errors.ts';
import {
  Budget,
  type ReferenceCheck,
  asText,
  evaluateExpression,
  expressionFault,
  onlyVariables,
} from '../expressions/index.ts';
import { suggest } from '../input/nearest.ts';
import { explainIssues } from '../input/parse-input.ts';
import { nameSchema } from '../input/text.ts';
import type { EventTrigger } from './trigger-schema.ts';

export const EVENT_FIELDS = ['type', 'key'] as const;

/** Far less than a step may spend, since the sender of an event waits while every task's filter is evaluated. */
const UNITS = 50_000;
const isVariable = onlyVariables(['input', 'event']);
const concurrencyKeySchema = nameSchema(200);

const checkReference: ReferenceCheck = (reference) => {
  const { variable, field } = reference;
  const isKnown = variable !== 'event' || field === undefined || EVENT_FIELDS.some((each) => each === field);
  return isKnown
    ? isVariable(reference)
    : `event has no ${quote(field)}; ${field === 'payload' ? 'write input' : suggest(field, EVENT_FIELDS)}`;
};

/** Throws unless its expressions could be evaluated. */
export function checkTrigger(on: EventTrigger, budget: Budget): void {
  const faults = (['if', 'concurrencyKey'] as const).flatMap((field) => {
    const source = on[field];
    const wanted = field === 'if' ? 'bool' : undefined;
    const message =
      source === undefined ? undefined : expressionFault(source, checkReference, { wanted, budget });
    return message ? { field: `on.${field}`, message } : [];
  });
  if (faults.length > 0) throw TickwrightError.fromFaults('invalid_request', faults);
}

export type TriggerVerdict =
  { kind: 'ignored' } | { kind: 'failed'; error: string } | { kind: 'matched'; concurrencyKey?: string };

/** What a task's filter and key make of an event that has its type and key. */
export function judgeEvent(
  on: EventTrigger,
  event: { type: string; key: string },
  input: unknown,
): TriggerVerdict {
  const budget = new Budget(UNITS);
  const evaluate = (source: string): unknown => evaluateExpression(source, { input, event }, budget);
  let field = 'if';
  try {
    const isWanted = on.if === undefined || evaluate(on.if);
    if (typeof isWanted !== 'boolean')
      throw new TypeError(`gives ${quote(asText(isWanted))}, but must give true or false`);
    if (!isWanted) return { kind: 'ignored' };
    field = 'concurrencyKey';
    const key = on.concurrencyKey === undefined ? null : evaluate(on.concurrencyKey);
    if (key === null) return { kind: 'matched' };
    const [issue] = explainIssues(concurrencyKeySchema, asText(key));
    if (issue) throw new TypeError(issue.message);
    return { kind: 'matched', concurrencyKey: asText(key) };
  } catch (error) {
    return { kind: 'failed', error: `on.${field}: ${messageOf(error)}` };
  }
}
