import { type Fault, TickwrightError, fieldError, quote } from '../errors.ts';
import { Budget } from '../expressions/index.ts';
import type { RuntimeInfo, ToolInfo } from '../fleet/fleet-schema.ts';
import { boundedJson, byteLength, formatBytes, isJsonObject } from '../input/json.ts';
import { refuseLongNumbers } from '../input/long-numbers.ts';
import { suggest } from '../input/nearest.ts';
import { type Path, explainIssues, faultsOf, formatPath } from '../input/parse-input.ts';
import { nameSchema } from '../input/text.ts';
import type { Settings } from '../settings.ts';
import { outputReferenceFaults } from './check-outputs.ts';
import { STEPS_PARAM, type Templated, declaredStepsParam, paramFaults } from './check-params.ts';
import { type Position, bareExpressionFaults, checkTemplates } from './check-templates.ts';
import {
  type Routine,
  STEP_KINDS,
  type Step,
  type StepHandlers,
  type ToolStep,
  handleStep,
  tagStep,
} from './routine-schema.ts';
import type { RoutineBody, RoutineInfo } from './named-routine.ts';
import { kindFault } from './step-kind.ts';

export type RoutineLimits = Pick<Settings, 'maxSteps' | 'maxParamsBytes' | 'maxStateBytes' | 'maxDepth'>;

/** A step or a branch, with the index of the step that it is or belongs to. */
interface Placed {
  step: Step;
  index: number;
  isOnFailure: boolean;
  at: Path;
}

/** A tool's name has a limit of its own, and branches are measured as steps. */
const SIZED_FIELDS = [
  'params',
  'input',
  'if',
  'forEach',
  ...STEP_KINDS.filter((kind) => kind !== 'tool' && kind !== 'parallel'),
] as const;
const stateNameSchema = nameSchema(100);

function place(routine: Routine, onFailure: Routine, at: Path): Placed[] {
  return [...routine, ...onFailure].flatMap((step, index): Placed[] => {
    const isOnFailure = index >= routine.length;
    const own = isOnFailure ? [...at.slice(0, -1), 'onFailure', index - routine.length] : [...at, index];
    return [
      { step, index, isOnFailure, at: own },
      ...(step.parallel ?? []).map((branch, part) => ({
        step: branch,
        index,
        isOnFailure,
        at: [...own, 'parallel', part],
      })),
    ];
  });
}

/** Throws unless the routine could run on this runtime as the catalogue knows it. */
export function checkRoutine(
  routine: Routine,
  runtime: RuntimeInfo,
  limits: RoutineLimits,
  at: Path = ['routine'],
  budget = new Budget(),
  onFailure: Routine = [],
): void {
  const placed = place(routine, onFailure, at);
  checkStepCount({ routine, onFailure }, limits, at);
  checkSize(placed, limits, at);
  const ids = new Map<string, number>();
  const faults = placed.flatMap((each) => claimId(ids, each));
  const shared = { ids, budget };
  for (const each of placed) faults.push(...stepFaults(each, shared, runtime).slice(0, 10));
  if (faults.length === 0) faults.push(...outputReferenceFaults(placed, runtime));
  if (faults.length > 0) throw TickwrightError.fromFaults('invalid_request', faults.slice(0, 10));
}

/**
 * Throws unless the runtime has the tools and routines that a stored routine calls, they take its params, and they give
 * the fields that it reads. All else was checked when it was stored. `isAhead` is given a step's index, and a branch's after a dot.
 */
export function checkCalls(
  { steps, onFailure = [] }: Pick<RoutineBody, 'steps' | 'onFailure'>,
  runtime: RuntimeInfo,
  budget: Budget,
  isAhead: (path: string) => boolean = () => true,
): void {
  const placed = place(steps, onFailure, ['routine']);
  const ids = new Map<string, number>();
  for (const each of placed) claimId(ids, each);
  const pathOf = ({ index, at }: Placed): string =>
    at.at(-2) === 'parallel' ? `${index}.${String(at.at(-1))}` : String(index);
  const ahead = placed.filter((each) => isAhead(pathOf(each)));
  const faults = ahead.flatMap(({ step, index, isOnFailure, at }) => {
    const position = { ids, budget, index, isOnFailure, hasItem: step.forEach !== undefined };
    const { templated } = checkTemplates(step.params ?? step.input, position, at);
    if (step.call !== undefined)
      return inputFaults(requireRoutine(runtime, step.call, [...at, 'call']), step.input, templated, [
        ...at,
        'input',
      ]);
    return step.tool === undefined
      ? []
      : toolParamFaults(requireTool(runtime, step.tool, at), step.params, templated, at);
  });
  // A step that is behind has given its output already, whatever its tool declares now.
  faults.push(...outputReferenceFaults(ahead, runtime));
  if (faults.length > 0) throw TickwrightError.fromFaults('invalid_request', faults.slice(0, 10));
}

/** Throws unless the runtime has a routine of this name. */
export function requireRoutine(
  { id, routines = [] }: RuntimeInfo,
  name: string,
  at: Path = ['routine'],
): RoutineInfo {
  const routine = routines.find((each) => each.name === name);
  if (routine) return routine;
  const names = routines.map((each) => each.name);
  const fix =
    names.length > 0 ? suggest(name, names) : 'give a list of steps, or add it to "routines" in the config';
  throw fieldError('unknown_routine', formatPath(at), `${id} has no routine ${quote(name)}; ${fix}`);
}

/** Throws unless the input fits the routine's schema. No input counts as an empty object. */
export function checkRoutineInput(routine: RoutineInfo, input: unknown): void {
  const faults = inputFaults(routine, input, [], ['input']);
  if (faults.length > 0) throw TickwrightError.fromFaults('invalid_request', faults);
}

/** Takes any input that may have a routine, so that one far past the limit is refused before it is parsed. */
export function checkStepCount(
  input: unknown,
  { maxSteps }: Pick<Settings, 'maxSteps'>,
  at: Path = ['routine'],
): void {
  const listIn = (value: unknown, field: string): unknown[] =>
    isJsonObject(value) && Array.isArray(value[field]) ? value[field] : [];
  const count = [...listIn(input, 'routine'), ...listIn(input, 'onFailure')].reduce<number>(
    (sum, step) => sum + 1 + listIn(step, 'parallel').length,
    0,
  );
  if (count > maxSteps)
    throw fieldError('too_large', formatPath(at), `has ${count} steps, over the limit of ${maxSteps}`);
}

function checkSize(
  placed: Placed[],
  { maxParamsBytes, maxStateBytes, maxDepth }: RoutineLimits,
  whole: Path,
): void {
  let bytes = 0;
  for (const { step, at } of placed) {
    for (const field of SIZED_FIELDS) {
      if (step[field] === undefined) continue;
      const limit = { bytes: field === 'setState' ? maxStateBytes : maxParamsBytes, depth: maxDepth };
      const json = boundedJson(step[field], [...at, field], limit);
      refuseLongNumbers(json, [...at, field]);
      bytes += byteLength(json);
    }
    if (bytes > maxParamsBytes) {
      throw fieldError(
        'too_large',
        formatPath(whole),
        `its params together are over the limit of ${formatBytes(maxParamsBytes)}`,
      );
    }
  }
}

function claimId(ids: Map<string, number>, { step: { id }, index, at }: Placed): Fault[] {
  if (id === undefined) return [];
  if (!ids.has(id)) {
    ids.set(id, index);
    return [];
  }
  const message = `${quote(id)} is already the id of an earlier step; choose another`;
  return [{ field: formatPath([...at, 'id']), message }];
}

function stepFaults(
  { step, index, isOnFailure, at }: Placed,
  { ids, budget }: Pick<Position, 'ids' | 'budget'>,
  runtime: RuntimeInfo,
): Fault[] {
  const wrongKind = kindFault(step, at) ?? (isOnFailure ? onFailureFault(step, at) : undefined);
  if (wrongKind) return [wrongKind];
  const position = { ids, budget, index, isOnFailure, hasItem: step.forEach !== undefined };
  return [
    ...bareExpressionFaults(step.if, 'bool', position, [...at, 'if']),
    ...handleStep(CHECKS, tagStep(step), position, at, runtime),
  ];
}

/** A run that has failed stays failed. */
function onFailureFault({ setState, approval }: Step, at: Path): Fault | undefined {
  if (setState)
    return {
      field: formatPath([...at, 'setState']),
      message: 'a failed run saves no state; use onError: "continue" on the step that may fail',
    };
  if (!approval || (approval.onDeny === 'continue' && approval.onTimeout === 'continue')) return undefined;
  const message = 'cannot cancel a run that has failed; set onDeny and onTimeout to "continue"';
  return { field: formatPath([...at, 'approval']), message };
}

const CHECKS: StepHandlers<[Position, Path, RuntimeInfo], Fault[]> = {
  tool: (step, position, at, runtime) => [
    ...loopFaults(step, position, at),
    ...callFaults(step, position, at, runtime),
  ],
  call: (step, position, at, runtime) => {
    const routine = requireRoutine(runtime, step.call, [...at, 'call']);
    const { faults, templated } = checkTemplates(step.input, position, [...at, 'input']);
    return [
      ...loopFaults(step, position, at),
      ...faults,
      ...inputFaults(routine, step.input, templated, [...at, 'input']),
    ];
  },
  stop: ({ stop }, position, at) => bareExpressionFaults(stop, 'bool', position, [...at, 'stop']),
  // Each branch is checked as a step.
  parallel: () => [],
  sleep: ({ sleep }, position, at) => checkTemplates(sleep, position, [...at, 'sleep']).faults,
  waitFor: ({ waitFor }, position, at) => checkTemplates(waitFor, position, [...at, 'waitFor']).faults,
  approval: ({ approval }, position, at) => checkTemplates(approval, position, [...at, 'approval']).faults,
  setState: ({ setState }, position, at) => [
    ...checkTemplates(setState, position, [...at, 'setState']).faults,
    ...Object.keys(setState).flatMap((name) =>
      faultsOf(explainIssues(stateNameSchema, name), [...at, 'setState', name.slice(0, 100)]),
    ),
  ],
};

function loopFaults({ forEach }: Step, position: Position, at: Path): Fault[] {
  return bareExpressionFaults(forEach, 'list', { ...position, hasItem: false }, [...at, 'forEach']);
}

function inputFaults(
  { name, inputSchema }: RoutineInfo,
  input: unknown,
  templated: Templated[],
  at: Path,
): Fault[] {
  return paramFaults({ name, inputSchema, idempotent: false }, input ?? {}, templated, at, false);
}

function requireTool(runtime: RuntimeInfo, wanted: string, at: Path): ToolInfo {
  const tool = runtime.tools.find(({ name }) => name === wanted);
  if (tool) return tool;
  const fix = suggest(
    wanted,
    runtime.tools.map(({ name }) => name),
  );
  throw fieldError(
    'unknown_tool',
    formatPath([...at, 'tool']),
    `${runtime.id} has no tool ${quote(wanted)}; ${fix}`,
  );
}

/** The param that the run fills in, if the tool asks for it. */
function suppliedTo(tool: ToolInfo): Templated[] {
  return declaredStepsParam(tool) ? [{ path: [STEPS_PARAM], isText: false, isMissing: true }] : [];
}

function callFaults(step: ToolStep, position: Position, at: Path, runtime: RuntimeInfo): Fault[] {
  const tool = requireTool(runtime, step.tool, at);
  const { faults, templated } = checkTemplates(step.params, position, [...at, 'params']);
  return [...faults, ...toolParamFaults(tool, step.params, templated, at)];
}

function toolParamFaults(
  tool: ToolInfo,
  params: ToolStep['params'],
  templated: Templated[],
  at: Path,
): Fault[] {
  return paramFaults(tool, params ?? {}, [...templated, ...suppliedTo(tool)], [...at, 'params']);
}

/** For a run of one tool, whose input is its params and holds no template. */
export function checkToolCall(name: string, input: unknown, runtime: RuntimeInfo): void {
  const tool = requireTool(runtime, name, []);
  if (!isJsonObject(input))
    throw fieldError('invalid_request', 'input', "must be a JSON object, since it is the tool's params");
  const faults = paramFaults(tool, input, suppliedTo(tool), ['input']);
  if (faults.length > 0) throw TickwrightError.fromFaults('invalid_request', faults);
}
