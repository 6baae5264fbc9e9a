import type { Fault } from '../errors.ts';
import type { ToolInfo } from '../fleet/fleet-schema.ts';
import { type JsonObject, isJsonObject } from '../input/json.ts';
import { FAULTS_REPORTED, type Path, formatPath, startsWith } from '../input/parse-input.ts';
import { type Misfit, convertLongIntegers, misfitsOf } from './json-schema.ts';

/** The param through which a tool asks for the earlier steps' outputs. */
export const STEPS_PARAM = '_steps';

export function declaredStepsParam({ inputSchema }: ToolInfo): JsonObject | undefined {
  const declared = isJsonObject(inputSchema?.properties) ? inputSchema.properties[STEPS_PARAM] : undefined;
  return isJsonObject(declared) ? declared : undefined;
}

/** A string whose value is known only at run time. */
export interface Templated {
  path: Path;
  /** False for a lone expression, which may give any type. */
  isText: boolean;
  /** The run adds the whole param. */
  isMissing?: boolean;
}

/** Checks the params against the tool's JSON Schema, apart from what only a run can know. */
export function paramFaults(
  tool: ToolInfo,
  params: unknown,
  templated: readonly Templated[],
  at: Path,
  // The catalogue does not say which tools are an MCP server's, but each of those has a dot in its name.
  takesLongIntegers = tool.name.includes('.'),
): Fault[] {
  if (!tool.inputSchema) return [];
  const isSettled = ({ path, subject, basis }: Misfit): boolean =>
    !templated.some((each) => {
      if (each.isMissing && startsWith(path, each.path)) return true;
      if (!startsWith(each.path, subject)) return false;
      if (each.path.length > subject.length) return basis === 'contents';
      // Of filled-in text, only the type is certain already.
      return !each.isText || basis !== 'type';
    });
  const faults: Fault[] = [];
  const sent = takesLongIntegers ? convertLongIntegers(tool.inputSchema, params, Number) : params;
  for (const misfit of misfitsOf(tool.inputSchema, sent)) {
    if (isSettled(misfit))
      faults.push({ field: formatPath([...at, ...misfit.path]), message: misfit.message });
    if (faults.length === FAULTS_REPORTED) break;
  }
  return faults;
}
