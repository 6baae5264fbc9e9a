import { messageOf } from '@tickwright/core';
import type { Logger } from 'pino';
import type { Keyring } from './credentials/keyring.ts';
import type { ToolContext } from './tool.ts';

type Listener = Parameters<AbortSignal['addEventListener']>[1];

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

/** Node makes an uncaught exception of what an abort listener throws, which would end every run in the process. */
export function catchListenerErrors(signal: AbortSignal, context: { log: Logger }): AbortSignal {
  const report = (error: unknown): void =>
    context.log.error({ error: messageOf(error) }, 'an abort listener threw');
  const guards = new WeakMap<object, Listener>();
  const guarded = (listener: Listener): Listener => {
    if (Object(listener) !== listener) return listener;
    const call = async (event: Event): Promise<unknown> =>
      typeof listener === 'function' ? listener.call(signal, event) : listener.handleEvent(event);
    const guard = guards.get(listener) ?? ((event: Event) => void call(event).catch(report));
    guards.set(listener, guard);
    return guard;
  };
  for (const method of ['addEventListener', 'removeEventListener'] as const) {
    const original = signal[method].bind(signal);
    const value = (type: string, listener: Listener, options?: object): void =>
      original(type, guarded(listener), options);
    Object.defineProperty(signal, method, { value, configurable: true, writable: true });
  }
  return signal;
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
