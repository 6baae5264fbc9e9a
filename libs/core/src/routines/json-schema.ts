import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { quote } from '../errors.ts';
import type { JsonObject } from '../input/json.ts';
import { LongInteger } from '../input/long-numbers.ts';
import { suggest } from '../input/nearest.ts';
import { type Path, formatPath, startsWith } from '../input/parse-input.ts';

/** One way in which a value does not fit a JSON Schema. */
export interface Misfit {
  path: Path;
  message: string;
  /** The value that was judged. For a missing or an unknown field it is the object. */
  subject: Path;
  /** What of that value decided it. */
  basis: 'type' | 'value' | 'contents';
}

const FORMS_SHOWN = 4;
const CHOICES = new Set(['anyOf', 'oneOf', 'contains', 'propertyNames']);
const READS_CONTENTS = new Set([...CHOICES, 'if', 'not', 'const', 'enum', 'uniqueItems']);

/** Schemas come from many languages. A pattern that JavaScript cannot read is left to the tool. */
function tolerantRegExp(pattern: string): RegExp {
  for (const flags of ['u', '']) {
    try {
      return new RegExp(pattern, flags);
    } catch {
      continue;
    }
  }
  return /(?:)/;
}

const OPTIONS: Options = {
  allErrors: true,
  verbose: true,
  strict: false,
  logger: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  ownProperties: true,
  // Or 0.07 would be no multiple of 0.01.
  multipleOfPrecision: 6,
  code: { regExp: Object.assign(tolerantRegExp, { code: 'tolerantRegExp' }) },
};

/** Undefined for a schema that no draft can read. Many name no draft, so the older ones are tried too. */
function compile(schema: JsonObject, options: Options): ValidateFunction | undefined {
  for (const Draft of /draft-0\d/.test(String(schema.$schema)) ? [Ajv] : [Ajv2020, Ajv2019]) {
    try {
      // An instance of its own, since two tools may use one `$id`. `id` is what draft 4 called it.
      return new Draft(options).removeKeyword('id').compile({ ...schema, $async: false });
    } catch {
      continue;
    }
  }
  return undefined;
}

function compiler(options: Options): (schema: JsonObject) => ValidateFunction | undefined {
  const compiled = new WeakMap<JsonObject, ValidateFunction | undefined>();
  return (schema) => {
    if (!compiled.has(schema)) compiled.set(schema, compile(schema, options));
    return compiled.get(schema);
  };
}

const validatorOf = compiler(OPTIONS);
const defaultFillerOf = compiler({ ...OPTIONS, useDefaults: true });

/** Fills in the schema's defaults, in place. */
export function fillDefaults(schema: JsonObject, value: unknown): void {
  defaultFillerOf(schema)?.(value);
}

/** A copy in which each long integer, which we carry as text, is converted where the schema wants a number there. */
export function convertLongIntegers(
  schema: JsonObject,
  value: unknown,
  convert: (digits: string) => unknown,
): unknown {
  const validate = validatorOf(schema);
  if (!validate || validate(value)) return value;
  const misread = (validate.errors ?? []).filter(
    ({ keyword, params, data }) =>
      keyword === 'type' && /integer|number/.test(String(params.type)) && LongInteger.fits(data),
  );
  if (misread.length === 0) return value;
  const copy = { root: structuredClone(value) };
  for (const { instancePath, data } of misread) {
    const path = ['root', ...pathOf(instancePath, value)];
    const parent = path.slice(0, -1).reduce((node: object, key) => Reflect.get(node, key) as object, copy);
    Reflect.set(parent, path.at(-1) as PropertyKey, convert(data as string));
  }
  return copy.root;
}

/** Changes nothing: `default` and `format` are annotations. An unreadable schema refuses nothing. */
export function misfitsOf(schema: JsonObject, value: unknown): Misfit[] {
  const validate = validatorOf(schema);
  if (!validate || validate(value)) return [];
  const misfits: Misfit[] = [];
  for (const error of validate.errors ?? []) {
    const misfit = explain(error, pathOf(error.instancePath, value));
    if (!CHOICES.has(error.keyword) && error.keyword !== 'if') {
      misfits.push(misfit);
      continue;
    }
    // Ajv lists why each alternative failed just before the choice itself.
    const start = misfits.findLastIndex(({ subject }) => !startsWith(subject, misfit.subject)) + 1;
    misfits.push(summarize(misfit, misfits.splice(start), error.keyword));
  }
  // A misspelt field also shows as a missing one; the misspelling is the cause, so it goes first.
  const isUnknown = ({ message }: Misfit): number => Number(message.startsWith('unknown field'));
  return misfits.sort((a, b) => isUnknown(b) - isUnknown(a));
}

function pathOf(pointer: string, root: unknown): Path {
  let node = root;
  return pointer
    .split('/')
    .slice(1)
    .map((token) => {
      const key = Array.isArray(node) ? Number(token) : token.replaceAll('~1', '/').replaceAll('~0', '~');
      node = Reflect.get(node as object, key);
      return key;
    });
}

/** One misfit for a choice that failed, from those of its alternatives. */
function summarize(choice: Misfit, reasons: Misfit[], keyword: string): Misfit {
  if (reasons.length === 0 || keyword === 'contains' || keyword === 'propertyNames') return choice;
  const depth = choice.subject.length;
  // An alternative of another type altogether is not the one that was meant.
  const near = reasons.filter(({ basis, subject }) => basis !== 'type' || subject.length > depth);
  const shown = (near.length > 0 ? near : reasons).slice(0, FORMS_SHOWN);
  const [only] = shown;
  if (only && shown.length === 1) return { ...choice, path: only.path, message: only.message };
  const lines = shown.map(({ path, message }) => `${formatPath(path.slice(depth))} ${message}`.trim());
  const message = `fits none of its forms (${[...new Set(lines)].join('; ')})`;
  return { ...choice, message, basis: near.length > 0 ? 'contents' : 'type' };
}

function explain(
  { keyword, params, parentSchema = {}, data, message = 'is wrong' }: ErrorObject,
  path: Path,
): Misfit {
  const misfit: Misfit = {
    path,
    message,
    subject: path,
    basis: READS_CONTENTS.has(keyword) ? 'contents' : 'value',
  };
  const fields = (parentSchema.properties ?? {}) as Record<string, { type?: unknown } | undefined>;
  switch (keyword) {
    case 'type':
      return {
        ...misfit,
        basis: 'type',
        message: `expected ${[params.type].flat().join(' or ')}, received ${typeOf(data)}`,
      };
    case 'required': {
      const name = String(params.missingProperty);
      const type = fields[name]?.type;
      return {
        ...misfit,
        path: [...path, name],
        message: `is required${typeof type === 'string' ? ` (${type})` : ''}`,
      };
    }
    case 'additionalProperties':
    case 'unevaluatedProperties': {
      const name = String(params.additionalProperty ?? params.unevaluatedProperty).slice(0, 100);
      const basis = keyword === 'additionalProperties' ? 'value' : 'contents';
      return {
        ...misfit,
        basis,
        path: [...path, name],
        message: `unknown field; ${suggest(name, Object.keys(fields))}`,
      };
    }
    case 'enum':
    case 'const': {
      const allowed = (params.allowedValues ?? [params.allowedValue]) as unknown[];
      const names = allowed.map((each) => (typeof each === 'string' ? each : JSON.stringify(each)));
      return typeof data === 'string'
        ? { ...misfit, message: `${quote(data)} is not allowed; ${suggest(data, names)}` }
        : {
            ...misfit,
            message: `must be ${allowed
              .slice(0, 20)
              .map((each) => JSON.stringify(each))
              .join(' or ')}`,
          };
    }
    case 'pattern':
      return parentSchema.format
        ? { ...misfit, message: `is not a valid ${String(parentSchema.format)}` }
        : misfit;
    default:
      return misfit;
  }
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}
