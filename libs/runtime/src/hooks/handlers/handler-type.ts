import type { JsonObject, Path } from '@tickwright/core';
import type { z } from 'zod';
import type { RuntimeConfig } from '../../config.ts';
import type { CredentialLookup } from '../../credentials/credential.ts';
import type { ToolSource } from '../../sources/tool-source.ts';
import type { HookFolders } from '../file/folders.ts';
import type { HookContext } from '../hook.ts';
import type { FailureMode } from '../loaded-hook.ts';

/** What hooks need of the runtime that has them. */
export interface HookRuntime {
  readonly config: RuntimeConfig;
  readonly credentials: CredentialLookup | undefined;
  readonly sources: ReadonlyMap<string, ToolSource>;
  readonly hooks: { claudeCodeNameOf(toolName: string): string };
  changed(): void;
}

export interface HandlerRequest {
  runtime: HookRuntime;
  context: HookContext;
  /** The context as the JSON to send, under Tickwright's names and Claude Code's. */
  message: JsonObject;
  folders: HookFolders;
  /** Whether the file uses Claude Code's name for the event, and so expects its conventions. */
  isClaudeCode: boolean;
  onFailure: FailureMode;
}

/** One value of `type` in a hooks file. Time limits, the meaning of replies and `asyncRewake` are not its concern. */
export interface HandlerType<Fields extends z.ZodRawShape = z.ZodRawShape> {
  /** The handler's own fields in the file. */
  fields: Fields;
  /** Throws if the fields name something that the runtime lacks. `path` is the handler's place in the file. */
  check?(options: z.output<z.ZodObject<Fields>>, runtime: HookRuntime, path: Path): void;
  /** Resolves to the reply, a JSON object, or to undefined for no decision. It must stop when `context.signal` aborts. */
  call(options: z.output<z.ZodObject<Fields>>, request: HandlerRequest): Promise<unknown>;
}

export function defineHandlerType<Fields extends z.ZodRawShape>(type: HandlerType<Fields>): HandlerType {
  return type;
}
