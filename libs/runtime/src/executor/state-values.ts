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
