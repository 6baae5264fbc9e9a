import { TickwrightError } from '@tickwright/core';
import { OutcomeUnknownError, PermanentError, type Tool } from '@tickwright/runtime';
import { type BindingOptions, zoneName } from './binding.ts';
import { type ModelToolName, modelTools } from './model-tools.ts';

/** The same tools for a runtime's `tools`. They act as the run's owner, on the run's runtime. */
export function routineSchedulingTools(
  options: Pick<BindingOptions, 'timezone'> = {},
): Record<ModelToolName, Tool> {
  const timezone = options.timezone === undefined ? undefined : zoneName(options.timezone, 'timezone');
  const entries = modelTools.map((tool): [string, Tool] => [
    tool.name,
    {
      description: tool.description,
      inputSchema: tool.inputSchema,
      idempotent: tool.idempotent,
      routineParam: 'routine',
      run: (input, { tickwright, runtimeId }) =>
        tool.call({ tickwright, runtime: runtimeId, timezone }, input).catch((error: unknown) => {
          throw stepErrorFor(error);
        }),
    },
  ]);
  return Object.fromEntries(entries) as Record<ModelToolName, Tool>;
}

/** A refusal would only be repeated. After an outage, the write may or may not have landed. */
function stepErrorFor(error: unknown): unknown {
  if (!(error instanceof TickwrightError)) return error;
  const StepError = error.status < 500 ? PermanentError : OutcomeUnknownError;
  return new StepError(error.message, { cause: error });
}
