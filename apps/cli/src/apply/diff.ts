import { isDeepStrictEqual } from 'node:util';
import { type JsonObject, type Path, type Task, formatPath, taskPatchSchema } from '@tickwright/core';

/** `from` is absent for a field that is new, and `to` for one that goes. */
export interface Difference {
  field: string;
  from?: unknown;
  to?: unknown;
}

function isAlike(a: unknown, b: unknown): boolean {
  return (
    [a, b].every((each) => typeof each === 'object' && each !== null) && Array.isArray(a) === Array.isArray(b)
  );
}

function compare(from: unknown, to: unknown, path: Path): Difference[] {
  if (isDeepStrictEqual(from, to)) return [];
  if (!isAlike(from, to)) return [{ field: formatPath(path), from, to }];
  const [before, after] = [
    new Map(Object.entries(from as JsonObject)),
    new Map(Object.entries(to as JsonObject)),
  ];
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((name) =>
    compare(before.get(name), after.get(name), [...path, Array.isArray(from) ? Number(name) : name]),
  );
}

/** Both come from the server, with defaults filled in, so only real changes show. */
export function diffTasks(stored: Task, planned: Task): Difference[] {
  const fields = Object.keys(taskPatchSchema.shape) as (keyof Task)[];
  return fields.flatMap((field) => compare(stored[field], planned[field], [field]));
}
