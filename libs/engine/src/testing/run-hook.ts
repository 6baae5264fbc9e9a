import type { Envelope, HookEvent } from '@tickwright/core';
import { type HookFacts, type HookRunResult, type ScheduleRewake, callHooks } from '@tickwright/runtime';
import { Stage, type StageOptions } from './stage.ts';

export interface HookOptions extends StageOptions {
  /** What the host would pass, such as `toolName` and `toolInput`. */
  context?: HookFacts;
}

/** Calls the runtime's hooks for one event as the hook runner does, and schedules the rewakes that they ask for. */
export async function runHook(
  event: HookEvent,
  { context = {}, ...options }: HookOptions,
): Promise<TestHook> {
  const hook = await new TestHook({ ...options, owner: context.owner ?? options.owner }).start();
  return hook.begin(event, context);
}

/** A hook under test, with the engine that fires its rewakes. */
export class TestHook extends Stage {
  /** Of the live call. */
  result!: HookRunResult;

  get pending(): Envelope[] {
    return this.rewakes.filter(({ status }) => status === 'pending');
  }

  async begin(event: HookEvent, context: HookFacts): Promise<this> {
    const { runtime, runtimeId, store, owner } = this;
    const schedule: ScheduleRewake = (principal, input) => this.client.as(principal).rewakes.schedule(input);
    const host = { runtime, runtimeId, log: store.log, now: () => store.now(), schedule };
    this.result = await callHooks(host, event, { ...context, owner });
    return this.advance('0s');
  }
}
