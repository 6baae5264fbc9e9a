import type { Keyring } from './credentials/keyring.ts';
import type { ToolContext } from './tool.ts';

/** A class's getters, to define on each instance, so that `{ ...context }` has them while they stay lazy. */
export function ownGetters({ prototype }: { prototype: object }): PropertyDescriptorMap {
  const getters = Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(
    ([, each]) => 'get' in each,
  );
  return Object.fromEntries(getters.map(([name, getter]) => [name, { ...getter, enumerable: true }]));
}

/** A context without what `ownGetters` added, none of which belongs in JSON. */
export function withoutGetters(context: object, getters: PropertyDescriptorMap): object {
  const names = Object.keys(context).filter((name) => !Object.hasOwn(getters, name));
  return Object.fromEntries(names.map((name) => [name, Reflect.get(context, name)]));
}

export const KEYRING = Symbol('keyring');
export const MARK_UNSENT = Symbol('markUnsent');

/** What every tool's context also has, under keys that only the built-in tools know. */
export interface BuiltInContext extends ToolContext {
  /** For a tool that also needs to know where a credential may go. */
  [KEYRING](): Keyring;
  /** For a tool that first waits for a connection: until the returned function is called, an abort leaves no doubt. */
  [MARK_UNSENT](): () => void;
}
