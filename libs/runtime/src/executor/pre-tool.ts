import { isDeepStrictEqual } from 'node:util';
import { type JsonObject, type ToolStep, exactJson, isJsonObject, messageOf } from '@tickwright/core';
import type { Occasion } from '../hooks/hook.ts';
import { describeFailure } from '../hooks/run-hooks.ts';
import type { LoadedTool } from '../loaded-tool.ts';
import { awaitInput } from './await-input.ts';
import type { Execution } from './execution.ts';
import { type Halt, type Slot, failed } from './outcomes.ts';
import { type Input, parseToolInput } from './parse-tool-input.ts';
import { failStep, mayHaveTakenEffect, nextAttempt, settleFailure } from './settle-step.ts';
import { consultHooks } from './step-hooks.ts';
import { writtenInput } from './step-input.ts';

/** Passes an attempt through its `preTool` hooks. Gives the input to call the tool with, or why it is not called. */
export async function clearAttempt(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  { loaded, input, occasion }: { loaded: LoadedTool; input: unknown; occasion: Occasion },
): Promise<Input | Halt> {
  const earlier = execution.records.get(slot);
  const verdict = await consultHooks(execution, occasion);
  if (verdict.kind === 'halted') return verdict.halt;
  if (verdict.kind === 'refused') return failStep(execution, slot, verdict.failure);
  if (verdict.kind === 'broken') {
    const kind = mayHaveTakenEffect(earlier) ? 'unknown' : 'retry';
    const blocked = { kind, reason: 'hook_failed', error: describeFailure(verdict.failure) } as const;
    return settleFailure(execution, slot, step, nextAttempt(execution, earlier), blocked, true);
  }

  const { toolInput: shown = {} } = occasion;
  const { toolInput: updated = {} } = verdict.occasion;
  if (updated === shown) return { kind: 'input', value: input };
  try {
    exactJson(updated, ['updatedInput']);
  } catch (error) {
    return failStep(execution, slot, failed('invalid_input', messageOf(error)));
  }
  if (!loaded.info.inputSchema) return { kind: 'input', value: updated };
  const written = writtenInput(execution, slot, step, loaded);
  const parsed =
    written.kind === 'failed'
      ? written
      : parseToolInput(loaded, withChanges(written.value, shown, updated), 'updatedInput');
  if (parsed.kind === 'pending') return awaitInput(execution, slot, step, loaded.tool, parsed);
  return parsed.kind === 'failed' ? failStep(execution, slot, parsed) : parsed;
}

/** What a hook left alone goes back to how the step wrote it, so that a schema's transform is not applied twice. */
function withChanges(written: unknown, shown: unknown, updated: unknown): unknown {
  if (isDeepStrictEqual(shown, updated)) return written;
  if (!isJsonObject(written) || !isJsonObject(shown) || !isJsonObject(updated)) return updated;
  const fields = Object.entries(updated).map(([key, value]) => [
    key,
    withChanges(written[key], shown[key], value),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as JsonObject;
}
