import { type Fault, quote } from '../errors.ts';
import {
  type Budget,
  type ReferenceCheck,
  type TemplatePart,
  expressionFault,
  isTemplate,
  loneExpression,
  onlyVariables,
  parseTemplate,
  templateFault,
} from '../expressions/index.ts';
import { suggest } from '../input/nearest.ts';
import { type Path, formatPath } from '../input/parse-input.ts';
import type { Templated } from './check-params.ts';
import { findStrings } from './json-strings.ts';

const SCOPE_FIELDS = {
  run: ['id', 'tick', 'previousTick', 'url'],
  task: ['id', 'key', 'name', 'owner', 'runtime'],
} as const;

const FAULTS_SOUGHT = 10;
const isVariable = onlyVariables(['steps', 'state', 'run', 'task', 'item']);

/** Where in a routine an expression stands, which decides what it may read. */
export interface Position {
  index: number;
  /** Every id of the routine, with the index of the step that has it. */
  ids: ReadonlyMap<string, number>;
  hasItem: boolean;
  /** One for the whole routine, which bounds the work of checking it. */
  budget: Budget;
}

function stepIdFault(id: string, { index, ids }: Position): string | undefined {
  const at = ids.get(id);
  if (at !== undefined)
    return at < index ? undefined : `${quote(id)} is not an earlier step; move it before this one`;
  const earlier = [...ids].flatMap(([each, where]) => (where < index ? [each] : []));
  const dashed = earlier.find((each) => each.startsWith(`${id}-`));
  if (dashed) return `a dash reads as minus; write steps[${quote(dashed)}]`;
  const fix = earlier.length > 0 ? suggest(id, earlier) : 'give that step an "id"';
  return `no earlier step has the id ${quote(id)}; ${fix}`;
}

function checkAt(position: Position): ReferenceCheck {
  return (reference) => {
    const { variable, field } = reference;
    if (variable === 'item' && !position.hasItem)
      return '"item" exists only in the params and "if" of a forEach step';
    if (position.ids.has(variable) && isVariable(reference))
      return `write steps.${variable} for that step's output`;
    if (field === undefined) return isVariable(reference);
    if (variable === 'steps') return stepIdFault(field, position);
    if (variable !== 'run' && variable !== 'task') return isVariable(reference);
    const fields: readonly string[] = SCOPE_FIELDS[variable];
    return fields.includes(field)
      ? undefined
      : `${variable} has no ${quote(field)}; ${suggest(field, fields)}`;
  };
}

/** For `if`, `stop` and `forEach`, which hold a bare expression. */
export function bareExpressionFaults(
  source: string | undefined,
  wanted: 'bool' | 'list',
  position: Position,
  at: Path,
): Fault[] {
  const message =
    source === undefined
      ? undefined
      : expressionFault(source, checkAt(position), { wanted, budget: position.budget });
  return message ? [{ field: formatPath(at), message }] : [];
}

function stepReferenceFault(part: TemplatePart, index: number): string | undefined {
  if (typeof part === 'string') {
    // A slip such as `$step.0.output` would otherwise reach the tool as it is written.
    const malformed = /\$step\.[\w.]{1,40}/.exec(part)?.[0];
    return malformed && `${quote(malformed)} is not a reference; write $step.N.result, counting N from 0`;
  }
  if (!('step' in part) || part.step < index) return undefined;
  const fix = index === 0 ? 'the first step has none before it' : `use 0 to ${index - 1}`;
  return `$step.${part.step}.result is not an earlier step; steps count from 0, so ${fix}`;
}

/** Checks every template in a JSON value. */
export function checkTemplates(
  value: unknown,
  position: Position,
  at: Path,
): { faults: Fault[]; templated: Templated[] } {
  const faults: Fault[] = [];
  const templated = findStrings(value, isTemplate).map(({ text, path }) => {
    if (faults.length === FAULTS_SOUGHT) return { path, isText: false };
    const fault = templateFault(text, checkAt(position), position.budget);
    const parts = fault ? [] : parseTemplate(text);
    const message = fault ?? parts.map((part) => stepReferenceFault(part, position.index)).find(Boolean);
    if (message) faults.push({ field: formatPath([...at, ...path]), message });
    return { path, isText: !fault && loneExpression(parts) === undefined };
  });
  return { faults, templated };
}
