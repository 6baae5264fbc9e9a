import {
  STEPS_PARAM,
  type ToolStep,
  explainIssues,
  faultsOf,
  messageOf,
  TickwrightError,
} from '@tickwright/core';
import type { LoadedTool } from '../loaded-tool.ts';
import type { StepOutputs } from '../tool.ts';
import type { Execution } from './execution.ts';
import { type Failed, type Slot, failed } from './outcomes.ts';
import { outputJson, slotsById } from './outputs.ts';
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

/** The params with their templates filled in, as the tool's schema parses them. */
export function prepareInput(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  { validator, stepsParam }: LoadedTool,
): { kind: 'input'; value: unknown } | Failed {
  try {
    const params = fillTemplates(execution, slot, step.params ?? {}) as Record<string, unknown>;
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
