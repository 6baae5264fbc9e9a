import { type Fault, quote } from '../errors.ts';
import {
  type Reference,
  accessOf,
  isTemplate,
  parseExpression,
  parseTemplate,
} from '../expressions/index.ts';
import type { RuntimeInfo } from '../fleet/fleet-schema.ts';
import { findLeaves } from '../input/json-leaves.ts';
import { type JsonObject, isJsonObject } from '../input/json.ts';
import { suggest } from '../input/nearest.ts';
import { FAULTS_REPORTED, type Path, formatPath } from '../input/parse-input.ts';
import type { Step } from './routine-schema.ts';

/** A JSON Schema as zod writes it, with the whole schema that its `$ref`s point into. */
interface Form {
  schema: JsonObject;
  root: JsonObject;
}

/** The forms that a value may have, or undefined if nothing is known of it. */
type Shape = Form[] | undefined;

/** Holds a shape inside a schema that we make, such as that of a loop, since each tool's schema has its own root. */
const INNER = 'x-shape';

const whole = (schema: JsonObject): Form[] => [{ schema, root: schema }];

function shapeOf(schema: unknown, root: JsonObject, followed: unknown[] = []): Shape {
  if (!isJsonObject(schema) || followed.includes(schema)) return undefined;
  if (INNER in schema) return schema[INNER] as Shape;
  const { $ref, anyOf, oneOf, type } = schema;
  const target = (pointer: string): unknown =>
    pointer === '#' ? root : (root.$defs as JsonObject | undefined)?.[pointer.replace('#/$defs/', '')];
  const choices = typeof $ref === 'string' ? [target($ref)] : (anyOf ?? oneOf);
  if (Array.isArray(choices))
    return anyOfShapes(choices.map((each) => shapeOf(each, root, [...followed, schema])));
  return typeof type === 'string' ? [{ schema, root }] : undefined;
}

function anyOfShapes(shapes: Shape[]): Shape {
  if (shapes.includes(undefined)) return undefined;
  // Each once, or a recursive union would double them at every field.
  return [...new Map(shapes.flatMap((forms = []) => forms.map((form) => [form.schema, form]))).values()];
}

const fieldsOf = ({ schema }: Form): JsonObject => (schema.properties ?? {}) as JsonObject;

/** The schemas of what a form has under a key, or of any of its items. */
function schemasAt(form: Form, key: string | number | undefined): unknown[] {
  const { type, additionalProperties = {}, prefixItems, items } = form.schema;
  if (type === 'array' && typeof key !== 'string') {
    const all = [...((prefixItems ?? []) as unknown[]), ...(items ? [items] : [])];
    return key === undefined ? all : [all[key] ?? items].filter(Boolean);
  }
  if (type !== 'object' || typeof key !== 'string') return [];
  if (Object.hasOwn(fieldsOf(form), key)) return [fieldsOf(form)[key]];
  return additionalProperties === false ? [] : [additionalProperties];
}

/** It has no forms if the value can have nothing there. */
function shapeAt(shape: Shape, key?: string | number): Shape {
  return (
    shape &&
    anyOfShapes(shape.flatMap((form) => schemasAt(form, key).map((each) => shapeOf(each, form.root))))
  );
}

function outputOf({ tool, forEach, parallel }: Step, runtime: RuntimeInfo): Shape {
  if (parallel)
    return whole({
      type: 'array',
      prefixItems: parallel.map((each) => ({ [INNER]: outputOf(each, runtime) })),
    });
  const declared = runtime.tools.find(({ name }) => name === tool)?.outputSchema;
  const output = declared && shapeOf(declared, declared);
  if (!output || forEach === undefined) return output;
  const properties = { status: {}, output: { [INNER]: output }, error: {} };
  return whole({ type: 'array', items: { type: 'object', properties, additionalProperties: false } });
}

function missing(forms: Form[], key: string | number): string {
  const fields = [...new Set(forms.flatMap((form) => Object.keys(fieldsOf(form))))];
  const lacks = `has no ${typeof key === 'string' ? quote(key) : `item ${key}`}`;
  if (fields.length > 0) return `${lacks}; ${suggest(String(key), fields)}`;
  const types = new Set(forms.map(({ schema }) => schema.type));
  const fix = key === 'length' ? '; write size(x) for a length' : '';
  return `${lacks}, since its type is ${[...types].join(' or ')}${fix}`;
}

/** What a reference reads, or why its variable can have no such thing. */
function follow({ variable, path }: Reference, scope: Record<string, Shape>): Shape | string {
  let shape = Object.hasOwn(scope, variable) ? scope[variable] : undefined;
  for (const [index, key] of path.entries()) {
    const inner = shapeAt(shape, key);
    if (shape && inner?.length === 0)
      return `${formatPath([variable, ...path.slice(0, index)])} ${missing(shape, key)}`;
    shape = inner;
  }
  return shape;
}

function* expressionsIn(step: Step): Generator<{ source: string; path: Path }> {
  const { if: condition, stop, forEach, parallel, tool, call, ...templated } = step;
  for (const [field, source] of Object.entries({ if: condition, stop, forEach }))
    if (source !== undefined) yield { source, path: [field] };
  const isWanted = (value: unknown): value is string => typeof value === 'string' && isTemplate(value);
  for (const { value, path } of findLeaves(templated, isWanted))
    for (const part of parseTemplate(value))
      if (typeof part === 'object' && 'expression' in part) yield { source: part.expression, path };
}

/**
 * Finds references to what a tool's declared output cannot have. The steps' expressions must be known to parse. Where
 * a schema leaves any doubt, the reference stands.
 */
export function outputReferenceFaults(placed: { step: Step; at: Path }[], runtime: RuntimeInfo): Fault[] {
  const mayDeclare = ({ step }: { step: Step }): boolean =>
    runtime.tools.some(({ name, outputSchema }) => outputSchema && name === step.tool);
  if (!placed.some(mayDeclare)) return [];
  const outputs = placed.flatMap(({ step }) =>
    step.id === undefined ? [] : [[step.id, { [INNER]: outputOf(step, runtime) }] as const],
  );
  const steps = whole({ type: 'object', properties: Object.fromEntries(outputs) });
  const faults: Fault[] = [];
  for (const { step, at } of placed) {
    const list = step.forEach === undefined ? undefined : accessOf(parseExpression(step.forEach).program.ast);
    const listShape = list && follow(list, { steps });
    const item = typeof listShape === 'string' ? undefined : shapeAt(listShape);
    const scope = { steps, item: item?.length ? item : undefined };
    for (const { source, path } of expressionsIn(step)) {
      const fault = parseExpression(source)
        .references.map((reference) => follow(reference, scope))
        .find((found) => typeof found === 'string');
      if (fault)
        faults.push({ field: formatPath([...at, ...path]), message: `${quote(source.trim())}: ${fault}` });
      if (faults.length === FAULTS_REPORTED) return faults;
    }
  }
  return faults;
}
