import {
  STEPS_PARAM,
  type ToolStep,
  explainIssues,
  faultsOf,
  fillStepReferences,
  formatBytes,
  mapStrings,
  messageOf,
  TickwrightError,
} from '@tickwright/core';
import type { LoadedTool } from '../loaded-tool.ts';
import type { StepOutputs } from '../tool.ts';
import type { Execution } from './execution.ts';
import { type Failed, type Slot, failed } from './outcomes.ts';

function outputJson(execution: Execution, index: number): string {
  return execution.records.get(String(index))?.output ?? 'null';
}

/** Parsed from the stored text, so that a tool sees the same values before and after a takeover. */
export function earlierOutputs(execution: Execution, slot: Slot): StepOutputs {
  const earlier = execution.run.routine.slice(0, parseInt(slot));
  const outputs = earlier.map((_, index): unknown => JSON.parse(outputJson(execution, index)));
  for (const [index, { id }] of earlier.entries()) {
    if (id !== undefined && id !== 'length') Object.assign(outputs, { [id]: outputs[index] });
  }
  return outputs as unknown as StepOutputs;
}

function fillParams(execution: Execution, params: unknown): unknown {
  const limit = execution.host.settings.maxRunBytes;
  let filled = 0;
  const textOf = (index: number): string => {
    const json = outputJson(execution, index);
    filled += json.length;
    if (filled > limit) throw new RangeError(`the references in params add up to over ${formatBytes(limit)}`);
    return json.startsWith('"') ? (JSON.parse(json) as string) : json;
  };
  return mapStrings(params, (text) => fillStepReferences(text, textOf));
}

/** The params with their templates filled in, as the tool's schema parses them. */
export function prepareInput(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  { validator, stepsParam }: LoadedTool,
): { kind: 'input'; value: unknown } | Failed {
  try {
    const params = fillParams(execution, step.params ?? {}) as Record<string, unknown>;
    if (stepsParam) {
      const outputs = earlierOutputs(execution, slot);
      params[STEPS_PARAM] =
        stepsParam === 'array' ? [...outputs] : Object.fromEntries(Object.entries(outputs));
    }
    if (!validator) return { kind: 'input', value: params };
    const parsed = validator.safeParse(params);
    if (parsed.success) return { kind: 'input', value: parsed.data };
    throw TickwrightError.fromFaults(
      'invalid_request',
      faultsOf(explainIssues(validator, params), ['params']),
    );
  } catch (error) {
    return failed('invalid_input', messageOf(error));
  }
}
