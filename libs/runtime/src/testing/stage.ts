import {
  type Envelope,
  type EventInput,
  type HookEvent,
  type JsonObject,
  type RewakeInput,
  type Settings,
  type SettingsInput,
  boundedJson,
  durationSchema,
  eventInputSchema,
  fieldError,
  firstDueOf,
  instantSchema,
  ownerSchema,
  parseInput,
  quote,
  resolveSettings,
  rewakeInputSchema,
  suggest,
  toInstant,
  toMillis,
} from '@tickwright/core';
import { type Logger, pino } from 'pino';
import type { Config, RuntimeConfig } from '../config.ts';
import { type ScheduleRewake, armRewakes } from '../hooks/arm-rewakes.ts';
import type { HookRunResult } from '../hooks/hook-runner.ts';
import type { Hook, HookFacts } from '../hooks/hook.ts';
import { hookContextOf } from '../hooks/hook-context.ts';
import { mergePass, runHooks } from '../hooks/run-hooks.ts';
import { httpOptionsSchema } from '../http/http-options.ts';
import { httpTool } from '../http/http-tool.ts';
import { HTTP_TOOL } from '../http/request-schema.ts';
import { type Runtime, Runtimes } from '../runtime.ts';
import type { Tool } from '../tool.ts';
import { Clock } from './clock.ts';

export interface StageOptions {
  /** The config that the workers load. */
  config?: Config;
  /** Which of its runtimes; default the first. */
  runtime?: string;
  /** Added to the runtime's own, replacing those of the same name. */
  tools?: Record<string, Tool>;
  /** Added to the runtime's own. */
  hooks?: Hook[];
  /** Default `user:test`. */
  owner?: string;
  /** Where the clock starts; default the real time. */
  now?: Date | string;
  settings?: SettingsInput;
  /** Default: silent. */
  logger?: Logger;
}

export type TestEvent = Omit<EventInput, 'broadcast'>;

export interface SentEvent {
  id: string;
  eventType: string;
  eventKey: string;
  fromOwner: boolean;
  at: number;
  /** As JSON text. */
  payload: string;
}

/** A mock replaces what a tool does. The real one's schema, and whether it may be repeated, still apply. */
function withMocks(
  { tools = {}, http }: RuntimeConfig,
  mocks: Record<string, Tool> = {},
): Record<string, Tool> {
  const real: Record<string, Tool> = {
    ...(http && { [HTTP_TOOL]: httpTool(httpOptionsSchema.parse(true)) }),
    ...tools,
  };
  const merged = Object.entries(mocks).map(([name, mock]): [string, Tool] => {
    const { input, inputSchema, idempotent, routineParam } = real[name] ?? {};
    const schema = (input ?? inputSchema) && { input, inputSchema };
    return [name, { idempotent, routineParam, ...mock, ...schema }];
  });
  return { ...tools, ...Object.fromEntries(merged) };
}

function loadRuntime({ config, tools, hooks = [] }: StageOptions, id: string): Runtime {
  const runtimes = (config?.runtimes ?? [{ id }]).map((each) => ({
    ...each,
    tools: withMocks(each, tools),
    hooks: [...(each.hooks ?? []), ...hooks],
  }));
  const runtime = new Runtimes({ ...config, runtimes }).resolve(id);
  if (runtime) return runtime;
  const ids = runtimes.map((each) => each.id);
  throw fieldError(
    'unknown_runtime',
    'runtime',
    `the config has no runtime ${quote(id)}; ${suggest(id, ids)}`,
  );
}

/** What a test has in place of a worker and Redis: one runtime, one owner, a clock, and the events sent so far. */
export class Stage {
  readonly runtimeId: string;
  readonly runtime: Runtime;
  readonly owner: string;
  readonly settings: Settings;
  readonly log: Logger;
  readonly clock: Clock;
  readonly #events: SentEvent[] = [];
  #serial = 0;

  constructor(options: StageOptions) {
    const { now = new Date(), owner = 'user:test' } = options;
    this.runtimeId = options.runtime ?? options.config?.runtimes[0]?.id ?? 'agent:test';
    this.runtime = loadRuntime(options, this.runtimeId);
    this.owner = parseInput(ownerSchema, owner, ['owner']);
    this.settings = resolveSettings(options.settings);
    this.log = options.logger ?? pino({ level: 'silent' });
    this.clock = new Clock(
      now instanceof Date ? now.getTime() : Date.parse(parseInput(instantSchema, now, ['now'])),
    );
  }

  now(): number {
    return this.clock.now();
  }

  newId(kind: string): string {
    return `${kind}_test_${++this.#serial}`;
  }

  advance(duration: string, settle: () => Promise<void>): Promise<void> {
    return this.clock.advance(toMillis(parseInput(durationSchema, duration, ['duration'])), settle);
  }

  storeEvent(event: TestEvent, fromOwner = false): void {
    const { eventType, eventKey, payload = {} } = parseInput(eventInputSchema, event);
    const json = boundedJson(payload, ['payload'], {
      bytes: this.settings.maxEventBytes,
      depth: this.settings.maxDepth,
    });
    this.#events.push({
      id: this.newId('event'),
      eventType,
      eventKey,
      fromOwner,
      at: this.now(),
      payload: json,
    });
  }

  oldestMatch(
    type: string,
    key: string,
    used: readonly string[] = [],
    hearsOwner = true,
  ): SentEvent | undefined {
    const oldest = this.now() - this.settings.eventAge;
    return this.#events.find(
      ({ id, eventType, eventKey, fromOwner, at }) =>
        eventType === type &&
        eventKey === key &&
        at >= oldest &&
        !used.includes(id) &&
        (hearsOwner || !fromOwner),
    );
  }

  payloadOf(eventId: string | undefined): JsonObject {
    return JSON.parse(this.#events.find(({ id }) => id === eventId)?.payload ?? '{}') as JsonObject;
  }

  /** A rewake as the API would accept it. */
  envelopeOf(owner: string, input: RewakeInput): Envelope {
    const { since, payload = {}, ...spec } = parseInput(rewakeInputSchema, input);
    const due = firstDueOf(spec, this.now());
    const scheduledAt = toInstant(this.now());
    return {
      ...spec,
      id: this.newId('rewake'),
      owner,
      payload,
      attempt: 1,
      status: 'pending',
      scheduledAt,
      firstScheduledAt: scheduledAt,
      dueAt: toInstant('at' in due ? due.at : this.now() + due.after),
    };
  }

  async callHooks(event: HookEvent, facts: HookFacts, schedule: ScheduleRewake): Promise<HookRunResult> {
    const { log } = this;
    const hookContext = hookContextOf(event, this.runtimeId, { ...facts, owner: facts.owner ?? this.owner });
    const pass = await runHooks(this.runtime.hooks, hookContext, { log, now: () => this.now() });
    return { ...mergePass(pass), failures: pass.failures, ...(await armRewakes(pass, schedule, log)) };
  }
}
