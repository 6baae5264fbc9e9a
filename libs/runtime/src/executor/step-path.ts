/**
 * The address of a record within a run: `2` is the third step, and `2.0` its first branch or item. A part may also have a
 * name, as `2.list` has. Paths are stored, and end each idempotency key, so their spelling must not change.
 */
export type StepPath = string;

export function stepPath(index: number): StepPath {
  return String(index);
}

/** A name may hold dots, but must not be all digits. */
export function partPath(step: StepPath, part: number | string): StepPath {
  return `${step}.${part}`;
}

/** Holds a loop's list until the loop is done. It is not a step. */
export function listPath(loop: StepPath): StepPath {
  return partPath(loop, 'list');
}

/** Holds the input of the nth child that a `call` has yet to start. It is not a step. */
export function queuedPath(call: StepPath, place: number): StepPath {
  return partPath(call, `queued.${place}`);
}

export function isQueuedPath(path: StepPath): boolean {
  return path.includes('.queued.');
}

/** Holds a run's input as its routine's schema gave it, if that differs from what was sent. */
export const INPUT_PATH = '-1.input';

/** Holds the failure of a run that has gone on to its `onFailure`. */
export const FAILURE_PATH = '-1.failure';

/** Whether a record is about the run as a whole, and so is no step. */
export function isOfWholeRun(path: StepPath): boolean {
  return path.startsWith('-');
}

/** The index of the step that a path is, or belongs to. */
export function stepIndexOf(path: StepPath): number {
  return parseInt(path);
}

/** The path of the step that a path is, or belongs to. */
export function stepOf(path: StepPath): StepPath {
  return stepPath(stepIndexOf(path));
}

/** The index of a branch or an item, the name of any other part, and undefined for a step. */
export function partOf(path: StepPath): number | string | undefined {
  const dot = path.indexOf('.');
  if (dot < 0) return undefined;
  const part = path.slice(dot + 1);
  return /^\d+$/.test(part) ? Number(part) : part;
}
