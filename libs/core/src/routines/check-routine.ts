import { type Fault, TickwrightError, fieldError, quote } from '../errors.ts';
import type { RuntimeInfo } from '../fleet/fleet-schema.ts';
import { boundedJson, byteLength, formatBytes } from '../input/json.ts';
import { suggest } from '../input/nearest.ts';
import { type Path, formatPath } from '../input/parse-input.ts';
import type { Settings } from '../settings.ts';
import { paramFaults } from './check-params.ts';
import type { Routine, ToolStep } from './routine-schema.ts';
import { findMalformedReference, findStrings, mentionsStep, referencedSteps } from './templates.ts';

export type RoutineLimits = Pick<Settings, 'maxSteps' | 'maxParamsBytes' | 'maxDepth'>;

/** Throws unless the routine could run on this runtime as the catalogue knows it. */
export function checkRoutine(routine: Routine, runtime: RuntimeInfo, limits: RoutineLimits): void {
  checkSize(routine, limits);
  const faults = [
    ...repeatedIds(routine),
    ...routine.flatMap((step, index) => toolStepFaults(step, index, runtime)),
  ];
  if (faults.length > 0) throw TickwrightError.fromFaults('invalid_request', faults.slice(0, 10));
}

function checkSize(routine: Routine, { maxSteps, maxParamsBytes, maxDepth }: RoutineLimits): void {
  if (routine.length > maxSteps) {
    throw fieldError('too_large', 'routine', `has ${routine.length} steps, over the limit of ${maxSteps}`);
  }
  let bytes = 0;
  for (const [index, { params }] of routine.entries()) {
    if (!params) continue;
    bytes += byteLength(
      boundedJson(params, ['routine', index, 'params'], { bytes: maxParamsBytes, depth: maxDepth }),
    );
    if (bytes > maxParamsBytes) {
      throw fieldError(
        'too_large',
        'routine',
        `its params together are over the limit of ${formatBytes(maxParamsBytes)}`,
      );
    }
  }
}

function repeatedIds(routine: Routine): Fault[] {
  return routine.flatMap(({ id }, index) =>
    id !== undefined && routine.findIndex((step) => step.id === id) < index
      ? [
          {
            field: `routine[${index}].id`,
            message: `${quote(id)} is already the id of an earlier step; choose another`,
          },
        ]
      : [],
  );
}

function toolStepFaults(step: ToolStep, index: number, runtime: RuntimeInfo): Fault[] {
  const tool = runtime.tools.find(({ name }) => name === step.tool);
  if (!tool) {
    const fix = suggest(
      step.tool,
      runtime.tools.map(({ name }) => name),
    );
    throw fieldError(
      'unknown_tool',
      `routine[${index}].tool`,
      `${runtime.id} has no tool ${quote(step.tool)}; ${fix}`,
    );
  }
  const at = ['routine', index, 'params'];
  const templates = findStrings(step.params, mentionsStep);
  return [
    ...templates.flatMap(({ text, path }) => referenceFaults(text, index, [...at, ...path])),
    ...paramFaults(
      tool,
      step.params ?? {},
      templates.map(({ path }) => path),
      at,
    ),
  ];
}

function referenceFaults(text: string, index: number, at: Path): Fault[] {
  const malformed = findMalformedReference(text);
  if (malformed) {
    return [
      {
        field: formatPath(at),
        message: `${quote(malformed)} is not a reference; write $step.N.result, counting N from 0`,
      },
    ];
  }
  const later = referencedSteps(text).find((step) => step >= index);
  if (later === undefined) return [];
  const fix = index === 0 ? 'the first step has none before it' : `use 0 to ${index - 1}`;
  return [
    {
      field: formatPath(at),
      message: `$step.${later}.result is not an earlier step; steps count from 0, so ${fix}`,
    },
  ];
}
