import { type JsonObject, STEPS_PARAM, type ToolStep, messageOf } from '@tickwright/core';
import { HTTP_TOOL, escapeInUrl } from '../http/request-schema.ts';
import type { LoadedTool } from '../loaded-tool.ts';
import type { StepOutputs } from '../tool.ts';
import type { Execution } from './execution.ts';
import { type Failed, type Slot, failed } from './outcomes.ts';
import { outputJson, slotsById } from './outputs.ts';
import { type Input, type PendingInput, parseToolInput } from './parse-tool-input.ts';
import { fillTemplates } from './scope.ts';

/** Parsed from the stored text, so that a tool sees the same values before and after a takeover. */
export function earlierOutputs(execution: Execution, slot: Slot): StepOutputs {
  const { records, run } = execution;
  const earlier = run.routine.slice(0, parseInt(slot));
  const outputs = earlier.map((_, index): unknown => JSON.parse(outputJson(records, String(index))));
  for (const [id, at] of slotsById(earlier)) {
    if (id !== 'length') Object.assign(outputs, { [id]: JSON.parse(outputJson(records, at)) as unknown });
  }
  return outputs as unknown as StepOutputs;
}

function fillParams(execution: Execution, slot: Slot, { tool, params = {} }: ToolStep): JsonObject {
  if (tool !== HTTP_TOOL || params.url === undefined)
    return fillTemplates(execution, slot, params) as JsonObject;
  const { url, ...others } = params;
  return {
    url: fillTemplates(execution, slot, url, escapeInUrl),
    ...(fillTemplates(execution, slot, others) as JsonObject),
  };
}

/** The params with their templates filled in. */
export function writtenInput(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  { stepsParam }: LoadedTool,
): Input | Failed {
  try {
    const params = fillParams(execution, slot, step);
    if (stepsParam) {
      const outputs = earlierOutputs(execution, slot);
      params[STEPS_PARAM] =
        stepsParam === 'array' ? [...outputs] : Object.fromEntries(Object.entries(outputs));
    }
    return { kind: 'input', value: params };
  } catch (error) {
    return failed('invalid_input', messageOf(error));
  }
}

/** The same, as the tool's schema parses them. */
export function prepareInput(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  loaded: LoadedTool,
): Input | PendingInput | Failed {
  const written = writtenInput(execution, slot, step, loaded);
  return written.kind === 'input' ? parseToolInput(loaded, written.value, 'params') : written;
}
