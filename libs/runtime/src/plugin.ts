import type { JsonObject } from '@tickwright/core';
import type { Logger } from 'pino';
import type { Runtime } from './runtime.ts';

/** Held by one worker of the fleet at a time. */
export interface LeaderLock {
  /** Takes the leader lock if it is free, or keeps it for another lease. */
  hold(): Promise<void>;
  /** By this process's own clock, so a worker that was frozen or cut off knows that it has lost it. */
  isHeld(): boolean;
  leave(): Promise<void>;
}

export interface OutsideEvent {
  eventType: string;
  eventKey: string;
  payload: JsonObject;
}

/** What only a worker can offer. */
export interface Fleet {
  leaderLock(name: string): LeaderLock;
  /** Runs a pass now, and then often enough to keep a leader lock, until the worker closes. */
  repeat(name: string, pass: () => Promise<unknown>): void;
  /** Sends an event of `system:system` that reaches one runtime. */
  sendEvent(runtimeId: string, event: OutsideEvent): Promise<unknown>;
}

export interface PluginHost {
  runtimes: readonly Runtime[];
  log: Logger;
  /** Absent in a hook runner. */
  fleet?: Fleet;
}

export interface RunningPlugin {
  close(): Promise<void>;
}

/** Lives as long as a worker or a hook runner, and gives their runtimes what the layers below cannot import. */
export type Plugin = (host: PluginHost) => Promise<RunningPlugin>;

export async function startPlugins(plugins: readonly Plugin[], host: PluginHost): Promise<RunningPlugin> {
  const starts = await Promise.allSettled(plugins.map((plugin) => plugin(host)));
  const started = starts.filter((start) => start.status === 'fulfilled');
  const close = async (): Promise<void> =>
    void (await Promise.allSettled(started.map(({ value }) => value.close())));
  const failed = starts.find((start) => start.status === 'rejected');
  if (!failed) return { close };
  await close();
  throw failed.reason;
}
