import type { HookEvent, JsonObject, RewakeCause, RewakeSpec } from '@tickwright/core';
import type { Logger } from 'pino';

/** What a host knows of the moment. Further fields of its own reach the hooks as they are. */
export interface HookFacts {
  /** Default: `system:system`. */
  owner?: string;
  /** The host's own reference, such as a chat. It comes back with each `rewake.fired`. */
  correlation?: unknown;
  toolName?: string;
  toolInput?: JsonObject;
  toolOutput?: unknown;
  /** At `postTool`: the tool failed, and `toolOutput` is the text of its error. */
  isError?: boolean;
  sessionId?: string;
  /** The folder that the agent is in. Default: the process's. */
  cwd?: string;
  /** The root of the agent's project. Default: `cwd`. */
  projectDir?: string;
  /** Why a compaction runs: `manual` (default) or `auto`. */
  trigger?: string;
  /** How a session began; default `startup`. */
  source?: string;
  /** Why a session ended (default `other`), or why a permission was denied. */
  reason?: string;
  agentType?: string;
  turnCount?: number;
  messageCount?: number;
  tokenCount?: number;
  [field: string]: unknown;
}

export interface RewakeContext {
  envelopeId: string;
  /** The first refire is attempt 1. */
  attempt: number;
  cause: RewakeCause;
  payload: JsonObject;
  reason: string;
  dueAt: Date;
  firstScheduledAt: Date;
}

/** One occurrence of an event, as every hook of it is told. */
export interface BaseHookContext extends HookFacts {
  event: HookEvent;
  owner: string;
  /** With any discriminator. */
  runtimeId: string;
  /** Set when a routine's step is the caller. */
  taskId?: string;
  runId?: string;
  /** Set when a rewake is the caller. */
  rewake?: RewakeContext;
}

export interface HookContext extends BaseHookContext {
  /** Aborted at the hook's time limit, and when its caller gives up. */
  readonly signal: AbortSignal;
  readonly log: Logger;
}

/** In rising order of force. */
export const DECISIONS = ['allow', 'ask', 'deny'] as const;
export type Decision = (typeof DECISIONS)[number];

export interface HookResult {
  decision?: Decision;
  /** `block` asks the host not to go on with what the event announced. */
  flow?: 'continue' | 'block';
  feedback?: string;
  /** Replaces the whole input. */
  updatedInput?: JsonObject;
  updatedOutput?: unknown;
  /** Requests to call this hook again later. They go with any decision. */
  rewakes?: RewakeSpec[];
  /** On a refire, ends a cron rewake. */
  done?: boolean;
}

export interface Hook {
  /** Envelopes name their hook by it, so keep it across deploys. */
  id: string;
  event: HookEvent;
  /** Such as `deploy*|Bash(git *)`. Default: everything. */
  matcher?: string;
  /** Default `30s`. */
  timeout?: string;
  /** Whether a refire whose outcome is unknown may be made again. Default false. */
  idempotent?: boolean;
  /** Whether a failure blocks. By default it does at `preTool`, `permissionRequest` and `postTool`. */
  onFailure?: 'block' | 'continue';
  run(context: HookContext): HookResult | void | Promise<HookResult | void>;
}

/** Only adds types. */
export function defineHook(hook: Hook): Hook {
  return hook;
}
