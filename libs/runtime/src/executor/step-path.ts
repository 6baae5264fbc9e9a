import { createHash } from 'node:crypto';
import { fieldError, quote } from '@tickwright/core';

/**
 * The address of a record within a run: `2` is the third step, and `2.0` its first branch or item. A durable tool's call
 * has its name too, as in `2.0:think`, and a part may have parts. `2.list` is a record that is no part. Paths are stored, and end each idempotency key, so their spelling must not change.
 */
export type StepPath = string;

export function stepPath(index: number): StepPath {
  return String(index);
}

export function partPath(step: StepPath, part: number | string): StepPath {
  return `${step}.${part}`;
}

/**
 * What a durable tool's call is known by. The name is escaped, so that it is one segment, and fits a line of a record and
 * an HTTP header. A wait also has its kind, so that after a deploy no other call's record can pass for its answer.
 */
export function callKey(name: string, waitKind: string | undefined): string {
  const escaped = encodeURIComponent(name).replaceAll('.', '%2E');
  return waitKind === undefined ? escaped : `${escaped}:${waitKind}`;
}

export function callPath(tool: StepPath, index: number, key: string): StepPath {
  return partPath(tool, `${index}:${key}`);
}

export function callKeyOf(call: StepPath): string {
  return call.slice(call.indexOf(':', call.lastIndexOf('.')) + 1);
}

/** Holds what a step's tool has last reported. It is not a step. */
export function progressPath(step: StepPath): StepPath {
  return partPath(step, 'progress');
}

export function isProgressPath(path: StepPath): boolean {
  return path.endsWith('.progress');
}

/** Holds a loop's list until the loop is done. It is not a step. */
export function listPath(loop: StepPath): StepPath {
  return partPath(loop, 'list');
}

export function isListPath(path: StepPath): boolean {
  return path.endsWith('.list');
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

/** The index of a step's branch or item, the rest of the path for any other record within it, and undefined for a step. */
export function partOf(path: StepPath): number | string | undefined {
  const dot = path.indexOf('.');
  if (dot < 0) return undefined;
  const part = path.slice(dot + 1);
  return /^\d+$/.test(part) ? Number(part) : part;
}

const PART = /^\d+(?:\.\d+(?::[^.]*)?)+$/;

/** Whether it is a branch, an item or a durable tool's call, at any depth. */
export function isPart(path: StepPath): boolean {
  return path.length > 2 && PART.test(path);
}

/** What a record is directly within. */
export function parentOf(path: StepPath): StepPath {
  return path.slice(0, Math.max(0, path.lastIndexOf('.')));
}

/** All that a record is within, innermost first. */
export function ancestorsOf(path: StepPath): StepPath[] {
  const parent = parentOf(path);
  return parent === '' ? [] : [parent, ...ancestorsOf(parent)];
}

export function isWithin(path: StepPath, ancestor: StepPath): boolean {
  return path.startsWith(ancestor) && path[ancestor.length] === '.';
}

/** A step's or a part's place among its siblings, and its name if it is a call. */
export function placeOf(path: StepPath): { index: number; name: string | undefined } {
  const [index, name] = path.slice(path.lastIndexOf('.') + 1).split(':');
  return { index: Number(index), name: name && decodeURIComponent(name) };
}

/** The name of the call that a record is, or is the progress of. */
export function innermostName(path: StepPath): string | undefined {
  return path.includes(':') ? placeOf(isProgressPath(path) ? parentOf(path) : path).name : undefined;
}

/** The part that these indexes and names lead to from a step. */
export function findPart(
  records: ReadonlyMap<StepPath, unknown>,
  step: StepPath,
  keys: readonly (number | string)[],
): StepPath {
  return keys.reduce<StepPath>((parent, key) => {
    const found = [...records.keys()].find(
      (path) => isPart(path) && parentOf(path) === parent && Object.values(placeOf(path)).includes(key),
    );
    if (found !== undefined || typeof key === 'number') return found ?? partPath(parent, key);
    throw fieldError('conflict', 'part', `step ${step} has no call named ${quote(key)}`);
  }, step);
}

/** A path as a message shows it. */
export function describePath(path: StepPath): string {
  const name = innermostName(path);
  return name === undefined ? path : `${path.replace(/:[^.]*/g, '')} (${quote(name)})`;
}

/** Services take keys of about 255 characters, and an execution's id needs its share. */
const LONGEST_KEY_END = 100;

export function idempotencyKeyOf(executionId: string, path: StepPath): string {
  return `${executionId}:${keyEndOf(path)}`;
}

/** A call's key goes by its name alone, which no order of calls can change. */
function keyEndOf(path: StepPath): string {
  if (!path.includes(':')) return path;
  const end = path.replace(/\.\d+:/g, ':');
  return end.length > LONGEST_KEY_END ? createHash('sha256').update(end).digest('base64url') : end;
}
