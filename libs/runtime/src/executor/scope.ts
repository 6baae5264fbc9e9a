import {
  Budget,
  type JsonObject,
  type RenderOptions,
  type Scope,
  asText,
  evaluateExpression,
  formatBytes,
  isTemplate,
  mapStrings,
  nullWhenMissing,
  renderTemplate,
  ticksOf,
  toInstant,
  publicAddress,
} from '@tickwright/core';
import type { Execution } from './execution.ts';
import { failureIn, outputJson, pathsById } from './outputs.ts';
import { valuesOf } from './state-values.ts';
import { type StepPath, listPath, partOf, stepIndexOf, stepPath } from './step-path.ts';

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
  for (const [id, path] of pathsById(run.routine.slice(0, index))) {
    let output: unknown;
    const get = (): unknown => (output ??= JSON.parse(outputJson(records, path)));
    Object.defineProperty(steps, id, { enumerable: true, configurable: true, get });
  }
  return steps;
}

function variablesAt(execution: Execution, index: number): Scope {
  const { run, host, state = {} } = execution;
  const previousTick = run.task.schedule && ticksOf(run.task.schedule).previous(run.tick - 1);
  return {
    steps: earlierSteps(execution, index),
    // A task's first run has no state yet, and could never save one if reading it failed.
    state: nullWhenMissing(valuesOf(state)),
    input: run.input ?? null,
    event: run.event ? { type: run.event.type, key: run.event.key } : null,
    failure: failureIn(execution.records)?.failure ?? null,
    run: {
      id: run.runId,
      trigger: run.trigger,
      tick: toInstant(run.tick),
      previousTick: previousTick === undefined ? null : toInstant(previousTick),
      url: publicAddress(host.settings, `/console/runs/${run.runId}`),
    },
    task: {
      id: run.taskId ?? null,
      key: run.taskKey ?? null,
      name: run.task.name ?? null,
      owner: run.owner,
      runtime: run.runtimeId,
      timezone: run.task.schedule && 'timezone' in run.task.schedule ? run.task.schedule.timezone : 'UTC',
    },
  };
}

/** The variables of the expressions of a step or a part. */
function scopeAt(execution: Execution, path: StepPath): Scope {
  const [index, part] = [stepIndexOf(path), partOf(path)];
  let scope = scopes.get(execution);
  if (scope?.index !== index)
    scopes.set(execution, (scope = { index, variables: variablesAt(execution, index) }));
  const list = execution.records.get(listPath(stepPath(index)))?.output;
  if (typeof part !== 'number' || list === undefined) return scope.variables;
  scope.items ??= JSON.parse(list) as unknown[];
  return { ...scope.variables, item: scope.items[part] };
}

export function evaluateAt(execution: Execution, path: StepPath, source: string): unknown {
  return evaluateExpression(source, scopeAt(execution, path));
}

type FillOptions = Pick<RenderOptions, 'escape' | 'keepsLongIntegers'>;

/** Fills in the templates of one string. */
export type Fill = (text: string, options?: FillOptions) => unknown;

/** A copy of a JSON value with its templates filled in. Throws if one cannot be. */
export function fillTemplates(
  execution: Execution,
  path: StepPath,
  value: unknown,
  options?: FillOptions,
): unknown {
  return withFill(execution, path, (fill) => mapStrings(value, (text) => fill(text, options)));
}

/** The strings that `use` fills in share one limit, and count towards the run's while their step is under way. */
export function withFill<Value>(execution: Execution, path: StepPath, use: (fill: Fill) => Value): Value {
  const limit = execution.host.settings.maxRunBytes;
  let [filled, referenced] = [0, 0];
  const requireWithinLimit = (bytes: number): void => {
    if (bytes > limit) throw new RangeError(`the references in params add up to over ${formatBytes(limit)}`);
  };
  // These cost no part of the budget, so they are counted before their string is built.
  const stepText = (index: number): string => {
    const json = outputJson(execution.records, stepPath(index));
    requireWithinLimit((referenced += json.length));
    return json.startsWith('"') ? (JSON.parse(json) as string) : json;
  };
  let budget: Budget | undefined;
  const whole = use((text, options) => {
    if (!isTemplate(text)) return text;
    const scope = text.includes('${{') ? scopeAt(execution, path) : {};
    const value = renderTemplate(text, scope, { stepText, budget: (budget ??= new Budget()), ...options });
    requireWithinLimit((filled += Buffer.byteLength(asText(value))));
    return value;
  });
  execution.bytes.holdParams(path, filled);
  return whole;
}
