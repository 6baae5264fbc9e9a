import { z } from 'zod';
import type { Fault } from '../errors.ts';
import type { ToolInfo } from '../fleet/fleet-schema.ts';
import { type JsonObject, isJsonObject } from '../input/json.ts';
import { type Path, explainIssues, faultsOf } from '../input/parse-input.ts';

/** The param through which a tool asks for the earlier steps' outputs. */
export const STEPS_PARAM = '_steps';

const validators = new WeakMap<JsonObject, z.ZodType>();

/** A schema that zod cannot read checks nothing here; its tool still checks what it is given. */
export function validatorFor(inputSchema: JsonObject): z.ZodType {
  let validator = validators.get(inputSchema);
  if (!validator) {
    try {
      validator = z.fromJSONSchema(inputSchema);
    } catch {
      validator = z.unknown();
    }
    validators.set(inputSchema, validator);
  }
  return validator;
}

export function declaredStepsParam({ inputSchema }: ToolInfo): JsonObject | undefined {
  const declared = isJsonObject(inputSchema?.properties) ? inputSchema.properties[STEPS_PARAM] : undefined;
  return isJsonObject(declared) ? declared : undefined;
}

function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((segment, index) => segment === path[index]);
}

/** A string whose value is known only at run time. */
export interface Templated {
  path: Path;
  /** False for a lone expression, which may give any type. */
  isText: boolean;
}

/** Checks the literal params. */
export function paramFaults(
  tool: ToolInfo,
  params: JsonObject,
  templated: readonly Templated[],
  at: Path,
): Fault[] {
  if (!tool.inputSchema) return [];
  const validator = validatorFor(tool.inputSchema);
  if (validator.safeParse(params).success) return [];
  const isSettled = ({ code, path }: z.core.$ZodIssue): boolean => {
    if (path[0] === STEPS_PARAM && declaredStepsParam(tool)) return false;
    return !templated.some((each) => {
      if (!startsWith(each.path, path)) return false;
      if (each.path.length > path.length) return code === 'invalid_union';
      // Of filled-in text, only the type is certain already.
      return !each.isText || code !== 'invalid_type';
    });
  };
  return faultsOf(explainIssues(validator, params).filter(isSettled), at);
}
