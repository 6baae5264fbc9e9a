import { type RoutineBody, splitRuntimeId } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { parseOptional } from '../columns.ts';

// Each partition has its own copy of the named routines, so that a run takes hold of one in the commit that creates it.
// A version is stored once, for as long as it has a holder: a name that leads to it, or a run that may still need it.

/** The routine of a run. It has no version while no worker has published the name. */
export interface RoutineRef {
  name: string;
  version?: string;
}

export interface Publication {
  runtime: string;
  /** When the catalogue accepted the publisher, so that a late commit of the one before it changes nothing. */
  at: number;
  routines: { name: string; version: string; body: RoutineBody }[];
  /** Names that stay as they are, since another live worker has them. */
  kept?: string[];
}

function addHolders(change: Change, version: string | undefined, amount: number): void {
  if (version !== undefined)
    change.tally(change.keys.routineHolders, version, amount, [change.keys.routineBody + version]);
}

export function holdRoutine(change: Change, routine: RoutineRef | undefined): void {
  addHolders(change, routine?.version, 1);
}

export function releaseRoutine(change: Change, routine: RoutineRef | undefined): void {
  addHolders(change, routine?.version, -1);
}

/** The version that a name leads to now. Whoever stores it in a run calls `holdRoutine` in the same commit. */
export function findRoutine(
  reader: Reader,
  runtimeId: string,
  name: string,
): { routine: RoutineRef; totalSteps: number } {
  const entry = reader.field(reader.keys.routines + splitRuntimeId(runtimeId).base, name);
  const [version, totalSteps = 0] = entry?.split(' ') ?? [];
  return { routine: { name, version }, totalSteps: Number(totalSteps) };
}

export function loadRoutineBody(reader: Reader, { version }: RoutineRef): RoutineBody | undefined {
  if (version === undefined) return undefined;
  return parseOptional(reader.peek(() => reader.get(reader.keys.routineBody + version)));
}

/** Makes a runtime's names lead to these versions, and to no others. */
export function publishRoutines(change: Change, { runtime, at, routines, kept }: Publication): void {
  const { keys } = change;
  const wanted = new Map(
    routines.map(({ name, version, body }) => [name, `${version} ${body.steps.length}`]),
  );
  // Every change to the names rewrites this, so it stands for them all in the commit's expectations.
  const publishedAt = Number(change.field(keys.routinesPublished, runtime) ?? 0);
  const stored = change.fields(keys.routines + runtime);
  if (publishedAt > at) return;
  for (const name of new Set([...stored.keys(), ...wanted.keys()])) {
    const [old, entry] = [stored.get(name), wanted.get(name)];
    if (old === entry || kept?.includes(name)) continue;
    change.setField(keys.routinesPublished, runtime, String(Math.max(at, publishedAt + 1)));
    change.setField(keys.routines + runtime, name, entry);
    addHolders(change, old?.split(' ')[0], -1);
    const routine = routines.find((each) => each.name === name);
    if (routine) change.set(keys.routineBody + routine.version, JSON.stringify(routine.body));
    holdRoutine(change, routine);
  }
}
