import {
  type JsonObject,
  type RenderOptions,
  type Scope,
  evaluateExpression,
  formatBytes,
  isTemplate,
  lastTick,
  mapStrings,
  nullWhenMissing,
  renderTemplate,
  toInstant,
} from '@tickwright/core';
import type { Execution } from './execution.ts';
import { type Slot, listSlotOf } from './outcomes.ts';
import { outputJson, slotsById } from './outputs.ts';
import { withBudget } from './pacing.ts';
import { valuesOf } from './state-values.ts';

interface StepScope {
  index: number;
  variables: Scope;
  items?: unknown[];
}

/** The scope of the step that each execution is at, so that the items of a loop share what was parsed. */
const scopes = new WeakMap<Execution, StepScope>();

/** An output is parsed when an expression first reads it. */
function earlierSteps({ run, records }: Execution, index: number): JsonObject {
  const steps = {};
  for (const [id, slot] of slotsById(run.routine.slice(0, index))) {
    let output: unknown;
    const get = (): unknown => (output ??= JSON.parse(outputJson(records, slot)));
    Object.defineProperty(steps, id, { enumerable: true, get });
  }
  return steps;
}

function variablesAt(execution: Execution, index: number): Scope {
  const { run, host, state = {} } = execution;
  const previousTick = lastTick(run.task.schedule, run.tick - 1);
  return {
    steps: earlierSteps(execution, index),
    // A task's first run has no state yet, and could never save one if reading it failed.
    state: nullWhenMissing(valuesOf(state)),
    run: {
      id: run.runId,
      tick: toInstant(run.tick),
      previousTick: previousTick === undefined ? null : toInstant(previousTick),
      url: `${host.settings.publicUrl.replace(/\/$/, '')}/console/runs/${run.runId}`,
    },
    task: {
      id: run.taskId,
      key: run.taskKey ?? null,
      name: run.task.name,
      owner: run.owner,
      runtime: run.runtimeId,
    },
  };
}

/** The variables of the expressions at a slot. */
function scopeAt(execution: Execution, slot: Slot): Scope {
  const [index = 0, part] = slot.split('.').map(Number);
  let scope = scopes.get(execution);
  if (scope?.index !== index)
    scopes.set(execution, (scope = { index, variables: variablesAt(execution, index) }));
  const list = execution.records.get(listSlotOf(String(index)))?.output;
  if (part === undefined || list === undefined) return scope.variables;
  scope.items ??= JSON.parse(list) as unknown[];
  return { ...scope.variables, item: scope.items[part] };
}

export function evaluateAt(execution: Execution, slot: Slot, source: string): unknown {
  return withBudget(execution, (budget) => evaluateExpression(source, scopeAt(execution, slot), budget));
}

/** A copy of a JSON value with its templates filled in. Throws if one cannot be. */
export function fillTemplates(
  execution: Execution,
  slot: Slot,
  value: unknown,
  escape?: RenderOptions['escape'],
): unknown {
  const limit = execution.host.settings.maxRunBytes;
  let filled = 0;
  const stepText = (index: number): string => {
    const json = outputJson(execution.records, String(index));
    filled += json.length;
    if (filled > limit) throw new RangeError(`the references in params add up to over ${formatBytes(limit)}`);
    return json.startsWith('"') ? (JSON.parse(json) as string) : json;
  };
  return withBudget(execution, (budget) =>
    mapStrings(value, (text) => {
      if (!isTemplate(text)) return text;
      const scope = text.includes('${{') ? scopeAt(execution, slot) : {};
      return renderTemplate(text, scope, { stepText, budget, escape });
    }),
  );
}
