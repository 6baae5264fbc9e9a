import type { Envelope, FireOutcome, HookEvent } from '@tickwright/core';
import {
  type HookFacts,
  type HookRunResult,
  Stage,
  type StageOptions,
  type TestEvent,
} from '@tickwright/runtime';
import { showEnvelope } from '@tickwright/state';
import { MemoryRewakes } from './memory-rewakes.ts';

export interface HookOptions extends StageOptions {
  /** What the host would pass, such as `toolName` and `toolInput`. */
  context?: HookFacts;
}

/** Calls the runtime's hooks for one event as the hook runner does, and keeps the rewakes that they ask for. */
export async function runHook(event: HookEvent, options: HookOptions): Promise<TestHook> {
  const stage = new Stage(options);
  const rewakes = new MemoryRewakes(stage);
  const result = await stage.callHooks(event, options.context ?? {}, async (owner, input) =>
    rewakes.schedule(owner, input),
  );
  const hook: TestHook = {
    result,
    fires: rewakes.fires,
    get pending() {
      return [...rewakes.pending].map(({ record, body }) => showEnvelope(record, body));
    },
    async advance(duration) {
      await stage.advance(duration, () => rewakes.fireAllDue());
      return hook;
    },
    async send({ fromOwner, ...sent }) {
      stage.storeEvent(sent, fromOwner);
      return hook.advance('0s');
    },
  };
  return hook;
}

/** A hook under test. Each method resolves once the refires that it caused have returned. */
export interface TestHook {
  /** Of the live call. */
  readonly result: HookRunResult;
  /** Each refire so far, retries included. */
  readonly fires: readonly FireOutcome[];
  readonly pending: Envelope[];
  advance(duration: string): Promise<TestHook>;
  /** As a service or the webhook would, or with `fromOwner` as the owner's own key would. */
  send(event: TestEvent & { fromOwner?: boolean }): Promise<TestHook>;
}
