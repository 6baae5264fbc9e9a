import { type Fault, quote } from '../errors.ts';
import { EVENT_FIELDS } from '../events/trigger.ts';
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
import { findLeaves } from '../input/json-leaves.ts';
import { type JsonObject, isJsonObject } from '../input/json.ts';
import { suggest } from '../input/nearest.ts';
import { type Path, formatPath } from '../input/parse-input.ts';
import type { Templated } from './check-params.ts';

const SCOPE_FIELDS = {
  run: ['id', 'tick', 'previousTick', 'url', 'trigger'],
  event: EVENT_FIELDS,
  failure: ['step', 'reason', 'error'],
  task: ['id', 'key', 'name', 'owner', 'runtime', 'timezone'],
} as const;

const FAULTS_SOUGHT = 10;
const isVariable = onlyVariables(['steps', 'state', 'run', 'task', 'input', 'item', 'event', 'failure']);

/** Where in a routine an expression stands, which decides what it may read. */
export interface Position {
  index: number;
  /** Every id of the routine, with the index of the step that has it. */
  ids: ReadonlyMap<string, number>;
  hasItem: boolean;
  isOnFailure: boolean;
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
    if (variable === 'failure' && !position.isOnFailure) return '"failure" exists only in onFailure';
    if (position.ids.has(variable) && isVariable(reference))
      return `write steps.${variable} for that step's output`;
    if (field === undefined) return isVariable(reference);
    if (variable === 'steps') return stepIdFault(field, position);
    if (variable !== 'run' && variable !== 'task' && variable !== 'failure' && variable !== 'event')
      return isVariable(reference);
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

/** Fields and indexes, as in `.rows[0].city`. */
const ACCESS = String.raw`(?:\.\w[\w-]{0,99}|\[\d{1,9}\]|\[["'][^"'\n]{1,100}["']\]){1,32}`;
const STARTS_WITH_ACCESS = new RegExp(`^${ACCESS}`);
/** The openings of other template languages: `{{ steps.a }}`, `${steps.a}`, `{steps.a}` and `$steps.a`. */
const FOREIGN_REFERENCE = new RegExp(String.raw`(?:\{\s{0,9}\$?|\$\(?)steps?(${ACCESS})`, 'gi');
/** The same for our other variables, whose names are too common to refuse after a lone `$` or `{`. */
const FOREIGN_VARIABLE = new RegExp(
  String.raw`(?:\{\{|\$\{)\s{0,9}(item|run|task)\b(${ACCESS})?(?=\s{0,9}\})`,
  'g',
);

function isTemplateOrLookalike(value: unknown): value is string {
  return typeof value === 'string' && (isTemplate(value) || /step|\{/i.test(value));
}

/** How to read a part of a step's output. */
function spellingOf(step: number | string, access: string, { ids }: Position): string {
  const id = typeof step === 'string' ? step : [...ids].find(([, index]) => index === step)?.[0];
  const dotted = `.${id ?? 'ID'}${access}`;
  const reference = dotted.replace(/\.(\d+)(?![\w-])/g, '[$1]').replace(/\.(\w+-[\w-]*)/g, '["$1"]');
  return `${id === undefined ? `give step ${step} an "id" and ` : ''}write \${{ steps${reference} }}`;
}

/** Text that names a step of this routine in a spelling which would be sent as it is. */
function lookalikeFault(text: string, position: Position): string | undefined {
  for (const [written, access = ''] of text.matchAll(FOREIGN_REFERENCE)) {
    const [first = '', name = ''] = /^(?:\.|\[["']?)([\w-]+)(?:["']?\])?/.exec(access) ?? [];
    const isIndex = /^\d+$/.test(name) && Number(name) < position.index;
    if (!isIndex && !position.ids.has(name)) continue;
    const rest = access.slice(first.length);
    const fix = isIndex
      ? spellingOf(Number(name), rest.replace(/^\.(result|output)\b/, ''), position)
      : spellingOf(name, rest, position);
    return unfilled(written.replace(/^\W+/, ''), fix);
  }
  for (const [, variable = '', access = ''] of text.matchAll(FOREIGN_VARIABLE)) {
    const fields: readonly string[] = variable === 'run' ? SCOPE_FIELDS.run : SCOPE_FIELDS.task;
    if (variable === 'item' ? position.hasItem : fields.includes(access.slice(1)))
      return unfilled(variable + access, `write \${{ ${variable}${access} }}`);
  }
  return undefined;
}

function unfilled(reference: string, fix: string): string {
  return `${quote(reference)} is not in \${{ }}, so it would not be filled in; ${fix}`;
}

function stepReferenceFault(
  part: TemplatePart,
  next: TemplatePart | undefined,
  position: Position,
): string | undefined {
  const { index } = position;
  if (typeof part === 'string') {
    // A slip such as `$step.0.output` would otherwise reach the tool as it is written.
    const malformed = /\$step\.[\w.]{1,40}/.exec(part)?.[0];
    if (!malformed) return lookalikeFault(part, position);
    return `${quote(malformed)} is not a reference; write $step.N.result, counting N from 0`;
  }
  if (!('step' in part)) return undefined;
  if (position.isOnFailure) return 'in onFailure, give the step an "id" and write ${{ steps.<id> }}';
  if (part.step < index) {
    const [access] = (typeof next === 'string' && STARTS_WITH_ACCESS.exec(next)) || [];
    return (
      access &&
      `$step.${part.step}.result is the whole output, as text; ${spellingOf(part.step, access, position)}`
    );
  }
  const fix = index === 0 ? 'the first step has none before it' : `use 0 to ${index - 1}`;
  return `$step.${part.step}.result is not an earlier step; steps count from 0, so ${fix}`;
}

function keyFaults(value: unknown, at: Path): Fault[] {
  const hasTemplateKey = (node: unknown): node is JsonObject =>
    isJsonObject(node) && Object.keys(node).some(isTemplate);
  const [first] = findLeaves(value, hasTemplateKey);
  const message =
    'a template in a key would not be filled in; build the whole object in one, as in ${{ {steps.a.name: 1} }}';
  return first ? [{ field: formatPath([...at, ...first.path]), message }] : [];
}

/** Checks every template in a JSON value. */
export function checkTemplates(
  value: unknown,
  position: Position,
  at: Path,
): { faults: Fault[]; templated: Templated[] } {
  const faults = keyFaults(value, at);
  const templated: Templated[] = [];
  for (const { value: text, path } of findLeaves(value, isTemplateOrLookalike)) {
    if (faults.length === FAULTS_SOUGHT) {
      templated.push({ path, isText: false });
      continue;
    }
    const fault = templateFault(text, checkAt(position), position.budget);
    const parts = fault ? [] : parseTemplate(text);
    const message =
      fault ?? parts.map((part, index) => stepReferenceFault(part, parts[index + 1], position)).find(Boolean);
    if (message) faults.push({ field: formatPath([...at, ...path]), message });
    if (isTemplate(text)) templated.push({ path, isText: !fault && loneExpression(parts) === undefined });
  }
  return { faults, templated };
}
