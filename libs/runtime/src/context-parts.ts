import type { Keyring } from './credentials/keyring.ts';
import type { ToolContext } from './tool.ts';

/**
 * Shows the getters of a class as its instances' own members, so that `{...ctx}` keeps them. Defining them on each
 * instance would cost more than the rest of a quick tool's call.
 */
export function ownGetters({ prototype }: { prototype: object }): ProxyHandler<object> {
  const names: (string | symbol)[] = Object.entries(Object.getOwnPropertyDescriptors(prototype))
    .filter(([, descriptor]) => 'get' in descriptor)
    .map(([name]) => name);
  const own = (target: object, name: string | symbol): PropertyDescriptor | undefined =>
    Reflect.getOwnPropertyDescriptor(target, name);
  return {
    ownKeys: (target) => [...new Set([...Reflect.ownKeys(target), ...names])],
    getOwnPropertyDescriptor: (target, name) =>
      own(target, name) ??
      (names.includes(name)
        ? { get: (): unknown => Reflect.get(target, name), enumerable: true, configurable: true }
        : undefined),
    // Private fields are on the instance, so getters and methods must see it and not the proxy.
    get(target, name): unknown {
      const value: unknown = Reflect.get(target, name);
      const isMethod =
        typeof value === 'function' &&
        name !== 'constructor' &&
        Object.hasOwn(prototype, name) &&
        !names.includes(name);
      return isMethod ? value.bind(target) : value;
    },
  };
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
