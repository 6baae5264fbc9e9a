import {
  type HookEvent,
  SYSTEM_OWNER,
  TOOL_EVENTS,
  type Tickwright,
  TickwrightError,
  fieldError,
  hookEventSchema,
  messageOf,
  ownerSchema,
  parseInput,
  quote,
  runtimeIdSchema,
  splitRuntimeId,
  suggest,
} from '@tickwright/core';
import { type Logger, destination, pino } from 'pino';
import { z } from 'zod';
import { type Config, checkConfig } from '../config.ts';
import { type Plugin, startPlugins } from '../plugin.ts';
import { Runtime } from '../runtime.ts';
import { type ArmedRewakes, type ScheduleRewake, armRewakes } from './arm-rewakes.ts';
import { watchHooksFile } from './file/watch.ts';
import type { Decision, HookFacts } from './hook.ts';
import { hostScheduler } from './host-scheduler.ts';
import { hookContextOf } from './hook-context.ts';
import { type HookFailure, type MergedResult, mergePass, runHooks } from './run-hooks.ts';

export interface HookRunnerOptions {
  /** The config that the workers load. */
  config: Config;
  /** `agent:<name>`, or `agent:<name>:<discriminator>`. */
  runtime: string;
  /** The HTTP client or an engine. The runner never closes it. */
  client: Tickwright;
  /** Default: JSON lines on standard error. */
  logger?: Logger;
  plugins?: readonly Plugin[];
}

export interface HookRunResult extends MergedResult, ArmedRewakes {
  /** The hooks that threw, timed out or gave a bad reply. */
  failures: HookFailure[];
}

export interface HookRunner {
  /** Rejects only when its own arguments are wrong; whatever the hooks do is in the result. */
  run(
    event: Exclude<HookEvent, 'permissionRequest'>,
    context?: HookFacts,
  ): Promise<HookRunResult & { decision: Decision }>;
  run(event: HookEvent, context?: HookFacts): Promise<HookRunResult>;
  /** Stops watching the hooks file, and waits for the calls in progress. */
  close(): Promise<void>;
}

const factsSchema = z.looseObject({ owner: ownerSchema.default(SYSTEM_OWNER) });
const toolFactsSchema = factsSchema.extend({ toolName: z.string().min(1, 'must not be empty') });

/** Runs a runtime's hooks inside a host agent, and schedules the rewakes that they return. */
export function createHookRunner(options: HookRunnerOptions): HookRunner {
  const { config, client, logger, plugins = [] } = options;
  const runtimeId = parseInput(runtimeIdSchema, options.runtime, ['runtime']);
  const runtime = runtimeOf(config, runtimeId);
  const log = logger ?? pino({ level: process.env.LOG_LEVEL ?? 'info' }, destination(2));
  const schedule = hostScheduler(client);
  const stopWatching = watchHooksFile(runtime, {
    runtimeId,
    log,
    now: Date.now,
    schedule,
    cancelByHook: (hookId) => client.rewakes.cancelByHook({ runtime: runtimeId, hookId }),
  });
  // A hook that needs a plug-in which did not start fails by itself, and the others still run.
  const started = startPlugins(plugins, { runtimes: [runtime], log }).catch((error: unknown) => {
    log.error({ error: messageOf(error) }, 'a plug-in did not start');
  });
  const running = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;

  async function run(event: HookEvent, context: HookFacts): Promise<HookRunResult> {
    if (closing) throw new TickwrightError('unavailable', 'the hook runner is closed');
    parseInput(hookEventSchema, event, ['event']);
    const facts = parseInput(TOOL_EVENTS.includes(event) ? toolFactsSchema : factsSchema, context, [
      'context',
    ]);
    await started;
    return callHooks({ runtime, runtimeId, log, now: Date.now, schedule }, event, facts);
  }

  async function close(): Promise<void> {
    stopWatching();
    await Promise.allSettled(running);
    await (await started)?.close();
  }

  return {
    run(event: HookEvent, context: HookFacts = {}) {
      const result = run(event, context).finally(() => running.delete(result));
      running.add(result);
      // Only `permissionRequest` can lack a decision, which the first signature leaves out.
      return result as Promise<HookRunResult & { decision: Decision }>;
    },
    close: () => (closing ??= close()),
  };
}

interface Host {
  runtime: Runtime;
  runtimeId: string;
  log: Logger;
  now: () => number;
  schedule: ScheduleRewake;
}

/** Calls the hooks of one event, and schedules the rewakes that they return. */
export async function callHooks(
  { runtime, runtimeId, log, now, schedule }: Host,
  event: HookEvent,
  facts: HookFacts & { owner: string },
): Promise<HookRunResult> {
  const pass = await runHooks(runtime.hooks, hookContextOf(event, runtimeId, facts), { log, now });
  return { ...mergePass(pass), failures: pass.failures, ...(await armRewakes(pass, schedule, log)) };
}

export function runtimeOf(config: unknown, runtimeId: string): Runtime {
  checkConfig(config);
  const found = config.runtimes.find(({ id }) => id === splitRuntimeId(runtimeId).base);
  if (found) return new Runtime(found, config.credentials);
  const fix = suggest(
    runtimeId,
    config.runtimes.map(({ id }) => id),
  );
  throw fieldError('unknown_runtime', 'runtime', `the config has no runtime ${quote(runtimeId)}; ${fix}`);
}
