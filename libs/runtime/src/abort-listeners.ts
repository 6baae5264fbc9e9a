// Node makes an uncaught exception of what an abort listener throws, which would end every run in the process.
import { messageOf } from '@tickwright/core';
import type { Logger } from 'pino';

type Listener = Parameters<AbortSignal['addEventListener']>[1];
type Context = { log: Logger };

const contextBySignal = new WeakMap<AbortSignal, Context>();
let followsDerivedSignals = false;

function report({ log }: Context, error: unknown): void {
  log.error({ error: messageOf(error) }, 'an abort listener threw');
}

/** Logs what the listeners of this signal throw, and those of any signal that `AbortSignal.any` derives from it. */
export function catchListenerErrors(signal: AbortSignal, context: Context): AbortSignal {
  followDerivedSignals();
  contextBySignal.set(signal, context);
  const guards = new WeakMap<object, Listener>();
  const guarded = (listener: Listener): Listener => {
    if (Object(listener) !== listener) return listener;
    const call = async (event: Event): Promise<unknown> =>
      typeof listener === 'function' ? listener.call(signal, event) : listener.handleEvent(event);
    const guard =
      guards.get(listener) ??
      ((event: Event) => void call(event).catch((error: unknown) => report(context, error)));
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

/** A signal is not told what is derived from it, so `any` is wrapped. It leaves the process's other signals alone. */
function followDerivedSignals(): void {
  if (followsDerivedSignals) return;
  followsDerivedSignals = true;
  const any = AbortSignal.any.bind(AbortSignal);
  AbortSignal.any = (signals) => {
    const derived = any(signals);
    const context = Array.from(signals, (each) => contextBySignal.get(each)).find(Boolean);
    return context ? catchListenerErrors(derived, context) : derived;
  };
}

/**
 * Also logs the errors of what the abort brings down with it, such as a controller or a stream of the tool's own.
 * Node throws those on the next tick, so the ticks that are queued during the abort are guarded.
 */
export function abortGuarded(controller: AbortController, reason: Error, context: Context): void {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is put back as it was, and uses no `this`.
  const { nextTick } = process;
  process.nextTick = (callback: (...args: unknown[]) => void, ...args: unknown[]): void =>
    nextTick(() => {
      try {
        callback(...args);
      } catch (error) {
        report(context, error);
      }
    });
  try {
    controller.abort(reason);
  } finally {
    process.nextTick = nextTick;
  }
}
