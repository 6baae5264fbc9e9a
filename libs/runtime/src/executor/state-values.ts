import { type JsonObject, exactJson } from '@tickwright/core';

/** A task's state as it is stored: each value as JSON text, where null stands for none. */
export type State = Record<string, string>;

export function toState(values: JsonObject): State {
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, exactJson(value, ['state', name])]),
  );
}

export function valuesOf(state: State): JsonObject {
  const entries = Object.entries(state).filter(([, json]) => json !== 'null');
  return Object.fromEntries(entries.map(([name, json]) => [name, JSON.parse(json)]));
}

/** Name by name, so that runs which overlap keep each other's values. */
export function withState(state: State | undefined, changes: State): State | undefined {
  const values = Object.entries({ ...state, ...changes }).filter(([, json]) => json !== 'null');
  return values.length > 0 ? Object.fromEntries(values) : undefined;
}

export function sizeOfState(state: State): number {
  return Object.entries(state).reduce(
    (bytes, [name, json]) => (json === 'null' ? bytes : bytes + Buffer.byteLength(name + json)),
    0,
  );
}
