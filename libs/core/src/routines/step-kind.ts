import type { Fault } from '../errors.ts';
import { type Path, formatPath } from '../input/parse-input.ts';
import { FIELDS_BY_KIND, STEP_KINDS, type Step, type StepKind } from './routine-schema.ts';

function misplaced(field: keyof Step, kind: StepKind): string {
  if (field === 'input')
    return kind === 'tool'
      ? 'belongs to a call step; a tool takes "params"'
      : 'belongs to a call step; remove it';
  if (kind === 'call')
    return field === 'params'
      ? 'belongs to a tool step; a call takes "input"'
      : "belongs to a tool step; set it on the called routine's own steps";
  if (field === 'timeout' && (kind === 'waitFor' || kind === 'approval')) return `move it inside "${kind}"`;
  if (kind === 'parallel' && field !== 'forEach' && field !== 'onItemError')
    return 'move it into each branch';
  return `belongs to a tool step, and this is a "${kind}" step; remove it`;
}

/** A step is of exactly one kind, and has only that kind's fields. */
export function kindFault(step: Step, at: Path): Fault | undefined {
  const fault = (message: string, ...field: string[]): Fault => ({
    field: formatPath([...at, ...field]),
    message,
  });
  const [kind, second] = STEP_KINDS.filter((each) => step[each] !== undefined);
  if (!kind)
    return fault(`is required, unless the step has one of ${STEP_KINDS.slice(1).join(', ')}`, 'tool');
  if (second)
    return fault(`has both "${kind}" and "${second}", but a step does one thing; make it two steps`);

  const allowed: (keyof Step)[] = FIELDS_BY_KIND[kind];
  const stray = [...FIELDS_BY_KIND.tool, 'input' as const].find(
    (field) => step[field] !== undefined && !allowed.includes(field),
  );
  if (stray) return fault(misplaced(stray, kind), stray);
  if (kind === 'parallel' || step.forEach !== undefined) return undefined;
  const forLoops = (['concurrency', 'onItemError'] as const).find((field) => step[field] !== undefined);
  return forLoops && fault('has no effect without "forEach"; add that, or remove this', forLoops);
}
