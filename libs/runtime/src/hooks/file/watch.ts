import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { SYSTEM_OWNER, messageOf } from '@tickwright/core';
import type { Logger } from 'pino';
import type { Runtime } from '../../runtime.ts';
import { Stopper } from '../../stopper.ts';
import { type ScheduleRewake, armRewakes } from '../arm-rewakes.ts';
import { hookContextOf } from '../hook-context.ts';
import type { HookRegistry } from '../registry.ts';
import { runHooks } from '../run-hooks.ts';

/** Polled, because file notifications miss a swapped link and do not cross many mounts. */
const POLL_INTERVAL = 250;
const CANCEL_RETRY = 5000;

export interface WatchOptions {
  runtimeId: string;
  log: Logger;
  now: () => number;
  schedule: ScheduleRewake;
  cancelByHook: (hookId: string) => Promise<unknown>;
}

/** Keeps the registry in step with its file, if it has one. Returns the way to stop. */
export function watchHooksFile({ hooks: registry }: Runtime, options: WatchOptions): () => void {
  const stopper = new Stopper();
  if (registry.file) void new Watcher(registry, registry.file.path, options, stopper).watch();
  return () => {
    stopper.stop(new DOMException('the hooks file is no longer watched', 'AbortError'));
  };
}

class Watcher {
  readonly #registry: HookRegistry;
  readonly #path: string;
  readonly #options: WatchOptions;
  readonly #stopper: Stopper;
  readonly #log: Logger;
  #error: string | undefined;

  constructor(registry: HookRegistry, path: string, options: WatchOptions, stopper: Stopper) {
    this.#registry = registry;
    this.#path = path;
    this.#options = options;
    this.#stopper = stopper;
    this.#log = options.log.child({ runtime: options.runtimeId, file: path });
  }

  /** The first look always reloads, since the file may have changed after the registry read it. */
  async watch(): Promise<void> {
    let seen: string | undefined;
    do {
      const stamp = await stat(this.#path, { bigint: true }).then(
        ({ dev, ino, size, ctimeNs }) => [dev, ino, size, ctimeNs].join(),
        messageOf,
      );
      // A failure is tried again though nothing changed: its cause may have been the disk, not the text.
      if ((stamp !== seen || this.#error) && !this.#stopper.reason) this.#reload();
      seen = stamp;
    } while (await this.#pause(POLL_INTERVAL));
  }

  #reload(): void {
    const registry = this.#registry;
    const before = registry.all;
    try {
      for (const warning of registry.reload()) this.#log.warn(warning);
      this.#error = undefined;
    } catch (thrown) {
      const error = messageOf(thrown);
      if (error !== this.#error)
        this.#log.error({ error }, 'the hooks file cannot be used, so the old hooks stay');
      this.#error = error;
      return;
    }
    if (registry.all === before) return;
    const removed = before.filter(({ id }) => !registry.find(id)).map(({ id }) => id);
    const added = registry.all.filter(({ id }) => !before.some((old) => old.id === id)).map(({ id }) => id);
    this.#log.info({ added, removed }, 'reloaded the hooks file');
    // Neither is awaited: Redis being away, or a slow hook, must not hold up the next change of policy.
    for (const hookId of removed) void this.#cancelEnvelopes(hookId);
    void this.#announce({ added, removed });
  }

  async #cancelEnvelopes(hookId: string): Promise<void> {
    do {
      try {
        await this.#options.cancelByHook(hookId);
        return;
      } catch (error) {
        this.#log.warn({ hookId, error: messageOf(error) }, "a removed hook's rewakes are not cancelled yet");
      }
    } while ((await this.#pause(CANCEL_RETRY)) && !this.#registry.find(hookId));
  }

  async #announce(change: { added: string[]; removed: string[] }): Promise<void> {
    const { runtimeId, now, schedule } = this.#options;
    const hookContext = hookContextOf('onConfigReload', runtimeId, {
      owner: SYSTEM_OWNER,
      file: this.#path,
      ...change,
    });
    const pass = await runHooks(this.#registry, hookContext, { log: this.#log, now, stopper: this.#stopper });
    await armRewakes(pass, schedule, this.#log);
  }

  /** False once the watch is stopped. It keeps no process alive. */
  async #pause(delay: number): Promise<boolean> {
    await sleep(delay, undefined, { ref: false });
    return !this.#stopper.reason;
  }
}
